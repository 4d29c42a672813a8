"""Two ways to run `up`. Both raise TruingError for a run that fails in an orderly way, and die when cancelled."""

import asyncio
import contextlib
import json
import subprocess

import attrs

from tests.faults.campaign.fronts import FRONTS
from tests.faults.campaign.program import as_python, timeouts
from tests.provider.pulumi_project import Project
from truing.errors import TruingError
from truing_provider.lifecycle.declaration import Options, Program
from truing_provider.lifecycle.state import CLUSTER, PROGRAM


class StandInEngine:
    """Keeps Pulumi's order: checks and diffs one by one, writes side by side, no step after a failure, deletes last."""

    def __init__(self, front, kubeconfig):
        self._front, self._kubeconfig, self._state = FRONTS[front], str(kubeconfig), {}
        self._replaced = []  # old records, which wait for a run that gets as far as its deletes

    def outputs(self):
        return {name: self._front.as_json(each.outputs) for name, each in self._state.items()}

    async def up(self, program, *, timeout, refresh):
        async with self._command() as front:
            if refresh:
                await _all(self._refresh(front, each) for each in list(self._state.values()))
            planning, failed, steps = asyncio.Lock(), [], {}

            async def deploy(resource):
                if resource.after:
                    await steps[resource.after]
                try:
                    async with planning:
                        if failed:
                            return
                        inputs, operation = await self._plan(front, program, resource, timeout, applying=True)
                    if not failed:
                        await self._carry_out(front, resource, inputs, operation)
                except TruingError:
                    failed.append(resource)
                    raise

            steps |= {each.name: asyncio.create_task(deploy(each)) for each in program}
            await _all(steps.values())
            while self._replaced:
                await front.delete(self._replaced[0])
                del self._replaced[0]
            await _all(self._delete(front, each) for name, each in list(self._state.items()) if name not in steps)

    async def changes(self, program, *, timeout):
        async with self._command() as front:
            planned = {each.name: (await self._plan(front, program, each, timeout))[1] for each in program}
        planned |= {name: "delete" for name in self._state if name not in planned}
        return {name: operation for name, operation in planned.items() if operation != "same"}

    async def _plan(self, front, program, resource, timeout, *, applying=False):
        props = resource.inputs | {PROGRAM: _told(program, resource, applying)}
        if "brokers" not in props:
            props[CLUSTER] = {"kubeconfig": self._kubeconfig}
        options = Options(timeouts=timeouts(timeout))
        old = self._state.get(resource.name)
        inputs = await front.check(resource, props, options, old)
        operation = await front.diff(old, inputs) if old else "create"
        return await front.check(resource, props, options, None) if operation == "replace" else inputs, operation

    async def _carry_out(self, front, resource, inputs, operation):
        old = self._state.get(resource.name)
        if operation == "same":
            self._state[resource.name] = attrs.evolve(old, inputs=inputs)
            return
        assert operation != "replace" or resource.type == "TopicSet", f"no edit asks to replace {resource.name}"
        is_update = operation == "update"
        new = self._state[resource.name] = await (
            front.update(old, inputs) if is_update else front.create(resource, inputs)
        )
        self._replaced += [old] * (operation == "replace")
        if new.failure:
            raise TruingError(new.failure)

    async def _refresh(self, front, old):
        if new := await front.read(old):
            self._state[old.name] = new
        else:
            del self._state[old.name]

    async def _delete(self, front, old):
        await front.delete(old)
        del self._state[old.name]

    @contextlib.asynccontextmanager
    async def _command(self):
        front = self._front()
        try:
            yield front
        finally:
            await front.close()


async def _all(steps):
    errors = [each for each in await asyncio.gather(*steps, return_exceptions=True) if isinstance(each, BaseException)]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, TruingError))


def _told(program, resource, applying):
    """What the SDK reads from the whole program for one resource."""
    others = [each for each in program if "Topic" in each.type and each is not resource]
    names = [name for each in others for name in each.inputs.get("topics") or [each.inputs["name"]]]
    return json.dumps(attrs.asdict(Program(applying=applying, others=names)))


class PulumiEngine:
    """The real CLI, on a program in Python. Making one blocks."""

    def __init__(self, front, kubeconfig, sandbox, folder, namespace):
        module = "pulumi_truing.native" if front == "native" else "pulumi_truing"
        self._project = Project(sandbox, folder, namespace, front=module, env={"KUBECONFIG": str(kubeconfig)})
        self._is_locked = False

    def outputs(self):
        return {name: each["outputs"] for name, each in self._project.resources().items()}

    async def up(self, program, *, timeout, refresh):
        if self._is_locked:
            await asyncio.to_thread(self._project.pulumi, "cancel", "--yes")
        self._project.write(as_python(program, timeout))
        await self._pulumi("up", "--yes", "--skip-preview", *["--refresh"] * refresh)

    async def changes(self, program, *, timeout):
        self._project.write(as_python(program, timeout))
        try:
            await self._pulumi("preview", "--expect-no-changes")
        except TruingError as error:
            return str(error)
        return {}

    async def _pulumi(self, *arguments):
        project, argv = self._project, ["pulumi", "--non-interactive", *arguments]
        with (log := project.folder / "printed").open("w") as printed:
            streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
            process = project.sandbox.spawn(*argv, cwd=project.folder, env=project.env, **streams)
        self._is_locked = True
        try:
            while process.poll() is None:
                await asyncio.sleep(0.05)
        finally:
            process.stop()
        self._is_locked = False
        assert "Traceback" not in log.read_text(), log.read_text()
        if process.returncode:
            raise TruingError(log.read_text())
