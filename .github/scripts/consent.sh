#!/usr/bin/env bash
# Sets FAIL_ON for the preview ahead of `up`. A loss of data fails it, unless ALLOW_DATA_LOSS is true or the
# pull request that brought this commit has the label allow-data-loss.
set -euo pipefail

allowed=$ALLOW_DATA_LOSS
if [[ $allowed != true ]]; then
  allowed=$(curl --silent --show-error --fail --max-time 60 --retry 3 \
    --header "Authorization: Bearer $GITHUB_TOKEN" --header "Accept: application/vnd.github+json" \
    "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" |
    jq 'any(.[] | select(.merged_at) | .labels[]; .name == "allow-data-loss")')
fi

if [[ $allowed == true ]]; then
  echo "FAIL_ON=error" >> "$GITHUB_ENV"
else
  echo "FAIL_ON=data-loss" >> "$GITHUB_ENV"
  echo "A loss of data stops this run. If it is meant, label the merged pull request allow-data-loss and run the job again."
fi
