#!/bin/sh
# Runs a command where the network namespaces host0 and host1 exist, joined by cable0 and cable1.
exec unshare --map-root-user --mount --net sh -c '
set -e
PATH=$PATH:/usr/sbin:/sbin
mount -t tmpfs none /run
ip link add cable0 type veth peer name cable1
for n in 0 1; do
  ip netns add host$n
  ip link set cable$n netns host$n
  ip -n host$n address add 192.0.2.$((n + 1))/24 dev cable$n
  ip -n host$n link set cable$n up
  ip -n host$n link set lo up
done
exec "$@"' sh "$@"
