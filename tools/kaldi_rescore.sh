#!/usr/bin/env bash
# Rescore a Kaldi decode folder. Run it from a recipe's folder, as one of Kaldi's own steps.
set -euo pipefail

usage() {
  cat >&2 <<USAGE
Usage: $0 [options] DATA LANG DECODE-IN DECODE-OUT [-- OPTIONS OF rescore]
 e.g.: $0 --model task.model data/test data/lang exp/tri3/decode exp/tri3/decode_rescored

  --model FILE          from rescore train or rescore tune (default: the packaged English model)
  --dict FILE|none      pronunciations (default: LANG/phones/align_lexicon.txt)
  --iter NAME           the acoustic model is DECODE-IN/../NAME.mdl (default: final)
  --cmd COMMAND         how to run the alignment and the scoring, such as run.pl (default: here)
  --skip-scoring BOOL   do not run local/score.sh (default: false)
  --scoring-opts TEXT   options for local/score.sh
USAGE
  exit 2
}

model= dict= iter=final cmd= skip_scoring=false scoring_opts=
while [[ ${1:-} == -* ]]; do
  case $1 in
    --model | --dict | --iter | --cmd | --skip-scoring | --scoring-opts) (($# > 1)) || usage ;;
    *) usage ;;
  esac
  name=${1#--}
  printf -v "${name//-/_}" %s "$2"
  shift 2
done
(($# == 4)) || [[ ${5:-} == -- ]] || usage
data=$1 lang=$2 in=$3 out=$4
shift $(($# > 4 ? 5 : 4))

if [[ -f path.sh ]]; then
  set +eu
  . ./path.sh
  set -eu
fi

fail() {
  echo "$0: $1" >&2
  exit 1
}

acoustic=$(dirname "$in")/$iter.mdl
for file in "$data/wav.scp" "$lang/words.txt" "$in/lat.1.gz" "$acoustic"; do
  [[ -f $file ]] || fail "expected the file $file"
done
[[ ! $in -ef $out ]] || fail "DECODE-OUT must be another folder than DECODE-IN"
if [[ -f $lang/phones/word_boundary.int ]]; then
  align=(lattice-align-words "$lang/phones/word_boundary.int" "$acoustic")
elif [[ -f $lang/phones/align_lexicon.int ]]; then
  align=(lattice-align-words-lexicon "$lang/phones/align_lexicon.int" "$acoustic")
else
  fail "expected word_boundary.int or align_lexicon.int in $lang/phones"
fi

jobs=1
while [[ -f $in/lat.$((jobs + 1)).gz ]]; do ((++jobs)); done
[[ ! -f $in/num_jobs ]] || jobs=$(<"$in/num_jobs")
mkdir -p "$out/log"
aligned=$(mktemp -d "$out/aligned.XXXXXX")
trap 'rm -rf "$aligned"' EXIT

# The aligned lattices keep what rescore reads of their frame shift and scales.
for fact in ../frame_shift ../frame_subsampling_factor frame_shift frame_subsampling_factor \
  log/decode.1.log scoring_kaldi/wer_details/lmwt scoring_kaldi/wer_details/wip; do
  [[ ! -f $in/$fact ]] || install -D -m 644 "$in/$fact" "$aligned/${fact#../}"
done

if [[ -n $cmd ]]; then
  $cmd JOB=1:"$jobs" "$out/log/align_words.JOB.log" "${align[@]}" \
    "ark:gunzip -c $in/lat.JOB.gz |" "ark:| gzip -1 -c >$aligned/lat.JOB.gz"
else
  for ((job = 1; job <= jobs; job++)); do
    log=$out/log/align_words.$job.log
    gunzip -c "$in/lat.$job.gz" | "${align[@]}" ark:- "ark:$aligned/lat.$job" 2>"$log" ||
      fail "the alignment failed; see $log"
    gzip -1 "$aligned/lat.$job"
  done
fi

if [[ -z $dict && -f $lang/phones/align_lexicon.txt ]]; then
  dict=$aligned/lexicon.txt
  cut -d ' ' -f 2- "$lang/phones/align_lexicon.txt" >"$dict"
fi
options=(--audio "$data" --words "$lang/words.txt")
[[ -z $model ]] || options+=(--model "$model")
[[ ${dict:-none} == none ]] || options+=(--dict "$dict")

rm -f "$out"/lat.[0-9]*.gz
status=0
rescore --lattice "$aligned" --out "$out/" --one-best "$out/text" "${options[@]}" "$@" || status=$?
[[ -f $out/lat.$jobs.gz ]] || fail "rescore wrote no lattices"
echo "$jobs" >"$out/num_jobs"

if [[ $skip_scoring != true && -x local/score.sh ]]; then
  # shellcheck disable=SC2086
  local/score.sh $scoring_opts ${cmd:+--cmd "$cmd"} "$data" "$lang" "$out"
fi
exit $status
