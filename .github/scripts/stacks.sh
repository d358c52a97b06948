#!/usr/bin/env bash
# Sets the output `stacks` to the stacks that have a cloud, as JSON, and says why any other is skipped.
set -euo pipefail
shopt -s nullglob

say() {
  echo "::notice::$1"
  echo "- $1" >> "$GITHUB_STEP_SUMMARY"
}

read -r -d '' -a listed <<< "${KEYLATCH_STACKS//,/ }" || true
for stack in "${listed[@]}"; do
  # Skipping it would let a misspelt name pass for a stack with nothing to do.
  if [[ ! -f Pulumi.$stack.yaml ]]; then
    echo "::error::The variable KEYLATCH_STACKS names $stack, and there is no Pulumi.$stack.yaml."
    exit 1
  fi
done

stacks=()
for file in Pulumi.*.yaml; do
  stack=${file#Pulumi.}
  stack=${stack%.yaml}
  if [[ " ${listed[*]} " != *" $stack "* ]]; then
    say "Skipping $stack: no cloud is set up for it. Run keylatch bootstrap, then add it to the repository variable KEYLATCH_STACKS."
  elif [[ ${UNTRUSTED:-} == true ]]; then
    say "Skipping $stack: a pull request from a fork or from Dependabot gets no cloud identity. The deployment will stop if it loses data. To preview it now, push its commits to a branch here."
  else
    stacks+=("$stack")
  fi
done
echo "stacks=$(jq --null-input --compact-output '$ARGS.positional' --args "${stacks[@]}")" >> "$GITHUB_OUTPUT"
