// The tokeniser of an uncased BERT.

const LONGEST_WORD = 100;
// Punctuation and Chinese characters are words of their own.
const ALONE = /[\p{P}!-/:-@[-`{-~\p{Unified_Ideograph}]/gu;

function words(text) {
  const spaced = text.replace(/[\t\n\r]/g, " ").replace(/[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu, "");
  const plain = spaced
    .normalize("NFD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();
  return plain.replace(ALONE, " $& ").split(/\s+/).filter(Boolean);
}

// Takes the longest known piece off the front of the word, again and again.
function pieces(vocabulary, word) {
  const unknown = [vocabulary.get("[UNK]")];
  if (word.length > LONGEST_WORD) return unknown;
  const ids = [];
  for (let start = 0, end; start < word.length; start = end) {
    const piece = () => (start ? "##" : "") + word.slice(start, end);
    for (end = word.length; !vocabulary.has(piece()); end--) if (end === start + 1) return unknown;
    ids.push(vocabulary.get(piece()));
  }
  return ids;
}

// A longer text is cut to `most` tokens.
export function tokenize(vocabulary, text, most) {
  const ids = words(text).flatMap((word) => pieces(vocabulary, word));
  return [vocabulary.get("[CLS]"), ...ids.slice(0, most - 2), vocabulary.get("[SEP]")];
}
