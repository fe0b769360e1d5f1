#!/usr/bin/env bash
# Rebuild the packaged English model. CORPUS holds Mini LibriSpeech's audio and train.trn, the
# transcripts of the 20 speakers to train on. The model stays in git's history: commit it rarely.
set -euo pipefail
corpus=${1:?usage: tools/english_model.sh CORPUS}

rescore train --audio "$corpus" --ref "$corpus/train.trn" --dict en-us \
    --out "$(dirname "$0")/../rescorer/data/english.model"
