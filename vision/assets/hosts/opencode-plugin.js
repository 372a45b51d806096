// opencode plugin of the vision skill: the model is sent a description in place of each image and PDF.
// The session keeps the images, so a model that can see is still shown them.
import { spawn } from "node:child_process";

// `bridge.py install opencode` fills in this line. By hand: { hook: ["python3", "/path/to/bridge.py", "hook"] }
const COMMANDS = {};

const UNSEEN =
  "<image_description status=\"not seen\">\nThis image could not be seen: the vision skill's bridge.py " +
  "did not run. Do not guess what it shows. Tell the user.\n</image_description>";

const isImage = (part) => part.type === "file" && /^(image\/|application\/pdf$)/.test(part.mime ?? "");

/** The JSON that a command prints for an event, or null if it fails. */
function run(command, event) {
  return new Promise((resolve) => {
    const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const output = [];
    child.stdout.on("data", (piece) => output.push(piece));
    child.on("error", () => resolve(null));
    child.on("close", (code) => resolve(code === 0 ? Buffer.concat(output).toString() || "{}" : null));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then(JSON.parse)
    .catch(() => null);
}

/** Each image in the messages, with the user's latest words and whether the model has replied since. */
function findImages(messages) {
  const lastReply = messages.findLastIndex(({ info, parts }) => info.role === "assistant" && parts.length);
  let question = "";
  return messages.flatMap(({ info, parts }, index) => {
    const typed = parts.filter((part) => info.role === "user" && part.type === "text" && !part.synthetic);
    question = typed.map((part) => part.text).join("\n") || question;
    return parts.flatMap((part) => {
      const files = part.type === "tool" ? (!part.state.time?.compacted && part.state.attachments) || [] : [part];
      return files.filter(isImage).map(({ url }, n) => {
        return { url, question, place: `${part.id}/${n}`, answered: index < lastReply };
      });
    });
  });
}

function withoutImages(part, blockAt) {
  if (isImage(part)) {
    const { id, sessionID, messageID } = part;
    return { id, sessionID, messageID, type: "text", synthetic: true, text: blockAt(`${id}/0`) };
  }
  const files = (part.type === "tool" && part.state.attachments) || [];
  if (!files.some(isImage)) return part;
  const blocks = files.filter(isImage).map((_, n) => blockAt(`${part.id}/${n}`));
  const output = [part.state.output, ...blocks].join("\n");
  return { ...part, state: { ...part.state, output, attachments: files.filter((file) => !isImage(file)) } };
}

export const VisionBridge = async () => {
  const blocks = new Map(); // by model and place: the hook below runs before every request

  return {
    "chat.message": async () => {
      if (COMMANDS.startProxy) await run(COMMANDS.startProxy, {});
    },

    "experimental.chat.messages.transform": async (_, { messages }) => {
      const { providerID, modelID } = messages.findLast(({ info }) => info.role === "user")?.info.model ?? {};
      const model = `${providerID}/${modelID}`;
      const keyOf = (place) => `${model} ${place}`;
      const images = findImages(messages).filter(({ place }) => !blocks.has(keyOf(place)));
      if (images.length) {
        const reply = await run(COMMANDS.hook, { hook_event_name: "DescribeImages", model, images });
        if (reply?.off) return;
        reply?.blocks?.forEach((block, n) => blocks.set(keyOf(images[n].place), block));
      }
      const blockAt = (place) => blocks.get(keyOf(place)) ?? UNSEEN;
      messages.forEach((message, index) => {
        messages[index] = { ...message, parts: message.parts.map((part) => withoutImages(part, blockAt)) };
      });
    },
  };
};
