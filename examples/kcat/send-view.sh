#!/bin/bash
# Publishes one view. Needs kcat and jq.
#
#   ./send-view.sh ITEM VIEWER
set -euo pipefail
item=$1 viewer=$2

# kcat sends each line of its input as a record.
jq -nc --arg item "$item" --arg viewer "$viewer" '{kind: "post", $item, $viewer, time: (now | todate)}' |
  kcat -P -b "${VIEWCOUNT_BROKERS:-127.0.0.1:19092}" -t "${VIEWCOUNT_TOPIC:-views}" \
    -k "$item:$viewer" -z "${COMPRESSION:-lz4}" -X enable.idempotence=true
