// Notes and mail of made-up words, which are as unevenly common as those of a language.
import fs from "node:fs";
import path from "node:path";

/** It is in one note or message of every 10,000. */
export const RARE_WORD = "zanzibar";

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const pick = (choices) => choices[Math.floor(random() * choices.length)];
const syllable = () => pick("bcdfghjklmnprsttvwz") + pick("aaeeiiouy") + pick(["", "", "n", "r", "s", "l", "t"]);
const WORDS = Array.from({ length: 50_000 }, () => Array.from({ length: 1 + Math.floor(random() * 3) }, syllable).join(""));

/** It is in nearly all. */
export const COMMON_WORD = WORDS.find((word) => word.length >= 5);

function text(number) {
  const words = Array.from({ length: 100 + (number % 200) }, (_, at) => WORDS[Math.floor(WORDS.length ** random()) - 1] + (at % 12 === 11 ? "\n" : " "));
  return words.join("") + (number % 10_000 === 5000 ? RARE_WORD : "") + "\n";
}

export function writeNotes(folder, count) {
  for (let number = 0; number < count; number++) {
    const topic = path.join(folder, `topic${Math.floor(number / 500)}`);
    if (number % 500 === 0) fs.mkdirSync(topic, { recursive: true });
    fs.writeFileSync(path.join(topic, `note${number}.md`), `# Note ${number}\n\n#area${number % 40} [[note${number >> 1}]]\n\n${text(number)}`);
  }
}

function message(number) {
  const date = new Date(Date.UTC(2015, 0, 1) + number * 3_000_000).toUTCString();
  return `From: Person ${number % 97} <p${number % 97}@example.com>\nTo: owner@example.com\nSubject: Note ${number}\nDate: ${date}\nMessage-ID: <${number}@example.com>\n\n${text(number)}`;
}

export function writeMaildir(folder, count) {
  for (const part of ["cur", "new", "tmp"]) fs.mkdirSync(path.join(folder, part), { recursive: true });
  for (let number = 0; number < count; number++) fs.writeFileSync(path.join(folder, "cur", `${1420070400 + number}.M${number}.host:2,S`), message(number));
}

export function writeMbox(folder, count) {
  fs.mkdirSync(folder, { recursive: true });
  const messages = Array.from({ length: count }, (_, number) => `From p@example.com Mon Jan  5 10:00:00 2026\n${message(number)}\n`);
  fs.writeFileSync(path.join(folder, "all.mbox"), messages.join(""));
}

/** Searches until the index is whole, and returns how many searches that took. */
export async function buildIndex(client, tool) {
  for (let searches = 1; ; searches++) {
    const result = await client.call(tool, { query: RARE_WORD });
    if (!JSON.stringify(result.content).includes("being built")) return searches;
  }
}
