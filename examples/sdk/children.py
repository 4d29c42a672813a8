"""Runs a Job once for each image that a ConfigMap names."""

from truing.kinds import ObjectMeta
from truing.kinds.builtin import ConfigMap, Container, Job, JobSpec, PodSpec, PodTemplateSpec
from truing.reconcile import Context, Controller, Desired, Outcome, outcome_of


async def migrate(release: ConfigMap, ctx: Context) -> Outcome:
    container = Container(name="migrate", image=release.data["image"])
    template = PodTemplateSpec(spec=PodSpec(containers=(container,), restart_policy="Never"))
    job = Job(metadata=ObjectMeta(name=f"{ctx.key.name}-migration"), spec=JobSpec(template=template))
    children = await ctx.apply_children([Desired(job, once=True, replace=True)])
    return outcome_of(children)


controller = Controller(ConfigMap, migrate, labels="app=shop", owns=[Job])
