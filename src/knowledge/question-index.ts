import { searchWords } from '../core/words.ts';

// BM25+, with MiniSearch's constants.
const [K, B, D] = [1.2, 0.7, 0.5];

/**
 * Ranks texts by the words that they share with a question. Nearly every example matches "what" or "the", and
 * MiniSearch builds an object for each match, which with thousands of examples takes longer than the rest of an answer.
 */
export class QuestionIndex {
  /** For each word: the places of the texts that have it, and how often each does. */
  readonly #postings = new Map<string, { places: number[]; counts: number[] }>();
  readonly #lengths: number[] = [];
  #totalLength = 0;

  /** Texts take their places in order, from 0. */
  add(text: string): void {
    const place = this.#lengths.length;
    const words = Map.groupBy(searchWords(text), (word) => word);
    for (const [word, { length }] of words) {
      const posting = this.#postings.get(word) ?? { places: [], counts: [] };
      this.#postings.set(word, posting);
      posting.places.push(place);
      posting.counts.push(length);
    }
    this.#lengths.push(words.size);
    this.#totalLength += words.size;
  }

  /** By place. It is 0 for a text with no word in common. */
  scores(question: string): Float64Array {
    const lengths = this.#lengths;
    const perWord = B / (this.#totalLength / lengths.length);
    const scores = new Float64Array(lengths.length);
    const matched = new Uint16Array(lengths.length);
    for (const [word, { length: repeats }] of Map.groupBy(searchWords(question), (one) => one)) {
      const { places = [], counts = [] } = this.#postings.get(word) ?? {};
      const weight = repeats * Math.log(1 + (lengths.length - places.length + 0.5) / (places.length + 0.5));
      for (let at = 0; at < places.length; at++) {
        const place = places[at] ?? 0;
        const count = counts[at] ?? 0;
        const fit = D + (count * (K + 1)) / (count + K * (1 - B + perWord * (lengths[place] ?? 0)));
        scores[place] = (scores[place] ?? 0) + weight * fit;
        matched[place] = (matched[place] ?? 0) + 1;
      }
    }
    for (let place = 0; place < scores.length; place++) scores[place] = (scores[place] ?? 0) * (matched[place] ?? 0);
    return scores;
  }
}
