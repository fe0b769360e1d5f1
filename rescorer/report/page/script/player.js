/** Playing an error or an utterance: from the page's own clips, or from files that the user opens. */

import { byId, element, number } from "#dom";
import { marksOf, where } from "#lists";

const [OPEN, RATE, HUNDREDTHS] = [-1, 16_000, 100];

const parts = (path) => path.split(/[\\/]/).reverse();
const decoded = (bytes) => new OfflineAudioContext(1, 1, RATE).decodeAudioData(bytes);

function spanText(start, end) {
  const until = end === undefined ? "the end" : `${number(end, 2)} s`;
  return `${number(start, 2)} s to ${until}`;
}

function oneChannel(sound, channel) {
  if (channel === null || channel >= sound.numberOfChannels) return sound;
  const mono = new AudioBuffer({ length: sound.length, sampleRate: sound.sampleRate });
  mono.copyToChannel(sound.getChannelData(channel), 0);
  return mono;
}

/** Spans are in hundredths of a second, within an utterance. */
export class Player {
  #model;
  #clips;
  #opened = [];
  #last = {};
  #context;
  #playing;
  #wanted;

  constructor(model) {
    this.#model = model;
    this.#clips = Map.groupBy(model.sounds.clips, (clip) => clip.utterance);
    for (const input of byId("no-sound").querySelectorAll("input")) {
      input.addEventListener("change", () => {
        this.#opened = [...input.files, ...this.#opened];
        input.value = "";
        byId("no-sound").close();
        this.#toggle(...this.#wanted);
      });
    }
  }

  /** The same utterances, with those first of which the page has some sound. */
  ranked(utterances) {
    const held = marksOf([...this.#clips.keys()], this.#model.names.length);
    const [first, ranked] = [where(utterances, (at) => held[at]), utterances.slice()];
    ranked.set(first);
    ranked.set(
      where(utterances, (at) => !held[at]),
      first.length,
    );
    return ranked;
  }

  button(utterance, start = 0, end = OPEN) {
    const span = { utterance, start, end };
    const isWhole = start === 0 && end === OPEN;
    const what = isWhole ? "whole" : spanText(...this.#seconds(span, 0));
    const isHeld = this.#clipOf(span) || this.#fileOf(utterance);
    const title = `Play ${this.#model.names[utterance]}, ${what}${isHeld ? "" : " (not in the page)"}`;
    const button = element("button", {
      type: "button",
      class: isHeld ? "play" : "play absent",
      title,
      "aria-label": title,
      "aria-pressed": "false",
      click: () => this.#toggle(button, span),
    });
    return button;
  }

  #seconds({ start, end }, offset) {
    return [offset + start / HUNDREDTHS, end === OPEN ? undefined : offset + end / HUNDREDTHS];
  }

  #clipOf({ utterance, start, end }) {
    const covers = ({ span: [from, to] }) =>
      from <= start && (to === OPEN || (end !== OPEN && end <= to));
    return this.#clips.get(utterance)?.find(covers);
  }

  /** Of the opened files with the recording's name, that whose folders agree with it furthest. */
  #fileOf(utterance) {
    const wanted = parts(this.#model.sounds.files[utterance]?.[0] ?? "");
    const agreement = (file) =>
      [...parts(file.webkitRelativePath || file.name), null].findIndex(
        (part, at) => part !== wanted[at],
      );
    const named = this.#opened.filter((file) => file.name === wanted[0]);
    return named.toSorted((a, b) => agreement(b) - agreement(a))[0];
  }

  /** Returns the sound with the seconds to play from and to, or nothing if it is not at hand. */
  async #locate(span) {
    const [clip, file] = [this.#clipOf(span), this.#fileOf(span.utterance)];
    if (clip) {
      const sound = await decoded(clip.mp3.slice().buffer);
      return [sound, ...this.#seconds(span, -clip.span[0] / HUNDREDTHS)];
    }
    if (!file) return;
    if (this.#last.file !== file)
      this.#last = { file, sound: await decoded(await file.arrayBuffer()) };
    const [, first, last, channel] = this.#model.sounds.files[span.utterance];
    const [start, end = last ?? undefined] = this.#seconds(span, first);
    return [oneChannel(this.#last.sound, channel), start, end];
  }

  async #toggle(button, span) {
    const wasPlaying = this.#playing?.button === button;
    this.#stop();
    if (wasPlaying) return;
    const playing = { button };
    this.#playing = playing;
    const found = await this.#locate(span).catch(() => "undecodable");
    if (this.#playing !== playing) return;
    if (!Array.isArray(found)) return this.#explain(button, span, Boolean(found));
    const [buffer, start, end = buffer.duration] = found;
    this.#context ??= new AudioContext();
    playing.source = new AudioBufferSourceNode(this.#context, { buffer });
    playing.source.addEventListener("ended", () => this.#playing === playing && this.#stop());
    playing.source.connect(this.#context.destination);
    playing.source.start(0, Math.max(start, 0), Math.max(end - start, 0));
    button.setAttribute("aria-pressed", "true");
  }

  #stop() {
    this.#playing?.source?.stop();
    this.#playing?.button.setAttribute("aria-pressed", "false");
    this.#playing = undefined;
  }

  #explain(button, span, isUndecodable) {
    this.#stop();
    this.#wanted = [button, span];
    const { minutes, files, failures } = this.#model.sounds;
    const reasons = [
      isUndecodable && "This browser cannot decode that file. It reads WAV, FLAC, MP3 and Opus.",
      failures[span.utterance],
      !files[span.utterance] && "--audio has no recording of this utterance.",
      `The page holds ${minutes} min of audio, for the commonest errors first.`,
    ];
    byId("reason").textContent = reasons.find(Boolean);
    byId("recording").hidden = !files[span.utterance];
    if (files[span.utterance]) {
      const [path, first, last, channel] = files[span.utterance];
      const [start, end = last ?? undefined] = this.#seconds(span, first);
      const side = channel === null ? "" : `, channel ${channel + 1}`;
      byId("place").textContent = `${path}${side}, from ${spanText(start, end)}`;
    }
    byId("no-sound").showModal();
  }
}
