"""Speaks gRPC without the SDK, so that it can break the protocol. Its replies are in the object, as hex."""

import concurrent.futures
import json
import os

import grpc

from truing.plugins.v1 import plugin_pb2 as pb


def scripted(request_type, field):
    def answer(data, _):
        metadata = json.loads(getattr(request_type.FromString(data), field))["metadata"]
        reply = metadata.get("annotations", {}).get(request_type.__name__, "")
        return b"x" * 17 * 2**20 if reply == "huge" else bytes.fromhex(reply)

    return answer


handlers = {
    "Handshake": lambda *_: pb.HandshakeReply(protocol_version=int(os.getenv("VERSION", "1"))).SerializeToString(),
    "Initialize": lambda *_: pb.InitializeReply(watches_status="WATCHES" in os.environ).SerializeToString(),
    "Run": scripted(pb.RunRequest, "object"),
    "WatchStatus": scripted(pb.WatchStatusRequest, "owner"),
    "Observe": scripted(pb.ObserveRequest, "object"),
}
methods = {name: grpc.unary_unary_rpc_method_handler(handler) for name, handler in handlers.items()}
service = grpc.method_handlers_generic_handler(os.getenv("SERVICE", "truing.plugin.v1.Plugin"), methods)
server = grpc.server(concurrent.futures.ThreadPoolExecutor(2), [service])
server.add_insecure_port(f"unix:{os.environ['TRUING_PLUGIN_SOCKET']}")
server.start()
server.wait_for_termination()
