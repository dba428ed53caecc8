// Publishes one view.
//
//   npm install --omit=dev
//   node send-view.ts ITEM VIEWER
import { randomUUID } from "node:crypto";
import { argv, env } from "node:process";
import { type CompressionAlgorithmValue, Producer, stringSerializers } from "@platformatic/kafka";

const [item, viewer] = argv.slice(2);
const producer = new Producer({
  clientId: "send-view",
  bootstrapBrokers: (env.VIEWCOUNT_BROKERS ?? "127.0.0.1:19092").split(","),
  compression: (env.COMPRESSION ?? "lz4") as CompressionAlgorithmValue,
  idempotent: true,
  serializers: stringSerializers,
});
const view = { kind: "post", item, viewer, time: new Date(), event_id: randomUUID() };

// A server keeps one producer, and handles the promise after it has answered the request.
try {
  await producer.send({
    messages: [{ topic: env.VIEWCOUNT_TOPIC ?? "views", key: `${item}:${viewer}`, value: JSON.stringify(view) }],
  });
} finally {
  await producer.close();
}
