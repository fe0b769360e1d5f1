#!/usr/bin/env bash
# From a clone of https://github.com/cmusphinx/an4 to word errors before and after rescoring.
#
#   tools/an4.sh AN4 [WORK]
#
# Every sixth training speaker is held out for tuning. WORK (default: an4-work) gets the models,
# the lattices, results.md and report.html.
set -euo pipefail
export LC_COLLATE=C

an4=${1:?give the folder of the AN4 corpus, and perhaps a folder to work in}
work=${2:-an4-work}
dict=$an4/etc/an4.dic
same=(-e O OH) # The two sound alike.
if [[ ! -f $dict ]]; then
  echo "$an4 has no etc/an4.dic; run: git clone https://github.com/cmusphinx/an4" >&2
  exit 2
fi
mkdir -p "$work"

# Lines end in a name such as (an251-fash-b), whose middle is the speaker.
awk -F- '{ print $(NF - 1) }' "$an4/etc/an4_train.transcription" | sort -u |
  awk 'NR % 6 == 1 { print "-" $0 "-" }' >"$work/dev.speakers"
grep -vFf "$work/dev.speakers" "$an4/etc/an4_train.transcription" >"$work/train.trn"
grep -Ff "$work/dev.speakers" "$an4/etc/an4_train.transcription" >"$work/dev.trn"
cp "$an4/etc/an4_test.transcription" "$work/test.trn"

for part in dev test; do
  sed 's|.*(\(.*\)).*|/\1.|' "$work/$part.trn" >"$work/$part.names"
  find -L "$an4/wav" -type f | grep -Ff "$work/$part.names" | sort >"$work/$part.scp"
  rescore decode -S "$work/$part.scp" --dict "$dict" --lm "$an4/etc/an4.lm" \
    --out "$work/lattices/$part" --one-best "$work/$part.first-pass.trn"
done

rescore train --audio "$an4/wav" --ref "$work/train.trn" --dict "$dict" --out "$work/trained.model"

# row TITLE NAME [SCORE OPTIONS]: a line of the table, from $work/test.NAME.trn.
row() {
  rescore score --ref "$work/test.trn" --hyp "$work/test.$2.trn" "${same[@]}" "${@:3}" |
    awk -v title="$1" '
      /^Error rate/ { rate = $3 }
      /^Difference/ { sub(/^Difference */, ""); change = $0 }
      END { print "| " title " | " rate " | " change " |" }'
}

# system TITLE NAME [TUNE OPTIONS]: tune on dev, rescore test, and add the row.
system() {
  rescore tune --model "$work/trained.model" --lattice "$work/lattices/dev" --audio "$an4/wav" \
    --ref "$work/dev.trn" "${same[@]}" "${@:3}" --out "$work/$2.model" >"$work/$2.tuning.txt"
  rescore --lattice "$work/lattices/test" --audio "$an4/wav" --model "$work/$2.model" \
    --out "$work/lattices/$2" --one-best "$work/test.$2.trn"
  row "$1" "$2" --baseline "$work/test.first-pass.trn"
}

{
  echo "| AN4 test set | Word error | Against the first pass |"
  echo "|---|--:|---|"
  row "PocketSphinx" first-pass
  system "Scales retuned" retuned --scorers none
  system "With the aligner's GMM" gmm --scorers gmm
  system "Rescored" rescored
} >"$work/results.md"

rescore confusions --ref "$work/test.trn" --hyp "$work/test.rescored.trn" "${same[@]}" \
  --baseline "$work/test.first-pass.trn" --dict "$dict" --audio "$an4/wav" \
  --lattice "$work/lattices/rescored" --out "$work/report.html"
cat "$work/results.md"
echo "The report is $work/report.html" >&2
