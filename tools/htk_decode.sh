#!/usr/bin/env bash
# Decode, rescore and score, as an HTK recipe does. Run it with -h for its options.
set -euo pipefail

usage() {
  cat <<'END'
Usage: htk_decode.sh -S LIST -w NETWORK -d DICT -I REF.mlf -o DIR [options]

  -S LIST     script file of the utterances
  -w NETWORK  word network; without HVite, also an HParse or JSGF grammar
  -d DICT     dictionary
  -I REF.mlf  reference words
  -o DIR      for lattices/, rescored/, first-pass.mlf and rescored.mlf
  -m MODEL    rescoring model (default: the packaged English one)
  -a AUDIO    the audio of the same utterances, where LIST names feature files
  -s SCALE    LM scale (default 12)
  -p PENALTY  word penalty (default -30)
  -t BEAM     search beam (default 250)
  -e A=B      count the word B as A; may be repeated

With these, and HVite on PATH, HVite decodes. Otherwise the phone HMMs of MODEL do.

  -H MMF      HTK models; may be repeated
  -L HMMLIST  their list
  -C CONFIG   HVite's configuration file

HResults scores if it is on PATH, and `rescore score` otherwise.
END
}

model=() hmms=() config=() equivalents=()
scale=12 penalty=-30 beam=250
while getopts S:w:d:I:o:m:a:s:p:t:e:H:L:C:h option; do
  case $option in
    S) list=$OPTARG ;;
    w) network=$OPTARG ;;
    d) dict=$OPTARG ;;
    I) reference=$OPTARG ;;
    o) out=$OPTARG ;;
    m) model=(--model "$OPTARG") ;;
    a) audio=$OPTARG ;;
    s) scale=$OPTARG ;;
    p) penalty=$OPTARG ;;
    t) beam=$OPTARG ;;
    e) equivalents+=(-e "${OPTARG%%=*}" "${OPTARG#*=}") ;;
    H) hmms+=(-H "$OPTARG") ;;
    L) hmmlist=$OPTARG ;;
    C) config=(-C "$OPTARG") ;;
    h) usage; exit ;;
    *) usage >&2; exit 2 ;;
  esac
done
if [[ -z ${list-} || -z ${network-} || -z ${dict-} || -z ${reference-} || -z ${out-} ]]; then
  usage >&2
  exit 2
fi
if [[ -e $out/lattices ]]; then
  echo "$out already holds lattices, which would be scored with the new ones; give a new -o" >&2
  exit 2
fi
set +u # Bash 3 takes an empty array for an unset one.
audio=${audio:-$list}
search=(-w "$network" -s "$scale" -p "$penalty" -t "$beam")

if ((${#hmms[@]})) && command -v HVite >/dev/null; then
  echo "Decoding with HVite" >&2
  : "${hmmlist:?-H needs the list of models as -L}"
  mkdir -p "$out/lattices"
  # -n and -z ask for lattices, -m for their phone times, and -q for the pronunciation scores too.
  HVite "${config[@]}" "${hmms[@]}" -S "$list" "${search[@]}" -n 5 1 -z lat -m -q tvaldmnr \
    -l "$out/lattices" -i "$out/hvite-phones.mlf" "$dict" "$hmmlist"
  rescore lattice best --lattice "$out/lattices" --one-best "$out/first-pass.mlf"
else
  echo "Decoding with the built-in recognizer" >&2
  rescore decode --engine builtin "${model[@]}" --audio "$audio" --dict "$dict" "${search[@]}" \
    --out "$out/lattices" --one-best "$out/first-pass.mlf"
fi

rescore --lattice "$out/lattices" --audio "$audio" --dict "$dict" "${model[@]}" \
  --out "$out/rescored" --one-best "$out/rescored.mlf"

for pass in first-pass rescored; do
  echo "$pass"
  if command -v HResults >/dev/null; then
    HResults "${equivalents[@]}" -I "$reference" /dev/null "$out/$pass.mlf"
  else
    rescore score "${equivalents[@]}" --skip-missing --ref "$reference" --hyp "$out/$pass.mlf"
  fi
done
