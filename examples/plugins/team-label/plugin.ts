// Copies a label from the object's Namespace to every derived object. It knows Truing only by plugin.proto:
//
//   cp "$(python -c 'import truing.plugins.v1 as v1; print(v1.__path__[0])')/plugin.proto" .
//   npm install && npm run build
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import type { ProtoGrpcType } from "./dist/types/plugin";
import type { PluginHandlers } from "./dist/types/truing/plugin/v1/Plugin";

const definition = loadSync("plugin.proto", { defaults: true });
const v1 = (grpc.loadPackageDefinition(definition) as unknown as ProtoGrpcType).truing.plugin.v1;
const host = new v1.Host(`unix:${process.env.TRUING_HOST_SOCKET}`, grpc.credentials.createInsecure());

const parse = (json: Buffer) => JSON.parse(json.toString());

const handlers: Pick<PluginHandlers, "Handshake" | "Initialize" | "Run"> = {
  Handshake: (_, answer) => answer(null, { protocolVersion: 1 }),

  Initialize({ request }, answer) {
    if (typeof parse(request.config).label !== "string") {
      return answer({ code: grpc.status.INVALID_ARGUMENT, details: "its config needs a label" });
    }
    console.log(JSON.stringify({ level: "info", message: `started with the tag ${request.tag}` }));
    answer(null, {});
  },

  Run({ request }, answer) {
    const { label } = parse(request.config);
    const reference = { kind: { apiVersion: "v1", kind: "Namespace" }, name: parse(request.object).metadata.namespace };
    host.Get({ run: request.run, reference }, (error, reply) => {
      if (error || !reply) return answer({ code: grpc.status.FAILED_PRECONDITION, details: error?.details });
      const value = reply.object.length ? parse(reply.object).metadata.labels?.[label] : undefined;
      if (value === undefined) return answer(null, {});
      const labelled = request.derived.map(parse).map((object) => {
        object.metadata.labels = { ...object.metadata.labels, [label]: value };
        return Buffer.from(JSON.stringify(object));
      });
      answer(null, { set: labelled });
    });
  },
};

const server = new grpc.Server({ "grpc.max_receive_message_length": 16 * 2 ** 20 });
server.addService(v1.Plugin.service, handlers);
server.bindAsync(`unix:${process.env.TRUING_PLUGIN_SOCKET}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
