"""A plugin that does nothing but answer, on the same `grpc.aio` as ours."""

import asyncio

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import proto


class Floor(proto.ResourceProviderServicer):
    async def GetPluginInfo(self, request, context):
        return proto.PluginInfo(version="0.1.0")

    async def CheckConfig(self, request, context):
        return proto.CheckResponse(inputs=request.news)

    async def DiffConfig(self, request, context):
        return proto.DiffResponse(changes=proto.DiffResponse.DIFF_NONE)

    async def Configure(self, request, context):
        return proto.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    Check, Diff = CheckConfig, DiffConfig

    async def Create(self, request, context):
        return proto.CreateResponse(id=request.urn.rpartition("::")[2], properties=request.properties)

    async def Read(self, request, context):
        return proto.ReadResponse(id=request.id, properties=request.properties, inputs=request.inputs)

    async def Delete(self, request, context):
        return Empty()


async def serve():
    server = grpc.aio.server()
    proto.add_ResourceProviderServicer_to_server(Floor(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


asyncio.run(serve())
