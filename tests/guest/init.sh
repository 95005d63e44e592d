#!/usr/bin/env bash
# The guest's first process: runs the tests, leaves their status in /mnt, and powers off.
# /mnt/settings.sh gives the host's paths, and pytest's arguments as "$@".
set -eu
trap 'sync; echo o >/proc/sysrq-trigger; while :; do :; done' EXIT
export PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
. /mnt/settings.sh

hostname guest
mkdir -p /dev/shm /lower /upper/{files,work} "$CHECKOUT" "$PAGESWEEP_CACHE" "$PACKAGES"
mount -t tmpfs tmpfs /dev/shm
ln -sfn /proc/self/fd /dev/fd
ln -sfn /proc/self/mounts /etc/mtab
/lib/systemd/systemd-udevd --daemon 2>/dev/null
modprobe --all zfs nilfs2 raid1 dm-raid loop overlay
udevadm trigger --action=add --subsystem-match=block
udevadm settle

read_only=(-t 9p -o trans=virtio,ro,cache=loose,msize=512000)
mount "${read_only[@]}" checkout "$CHECKOUT"
mount "${read_only[@]}" packages "$PACKAGES"
mount "${read_only[@]}" cache /lower
mount -t overlay -o lowerdir=/lower,upperdir=/upper/files,workdir=/upper/work cache "$PAGESWEEP_CACHE"
printf '%s\n' "$PACKAGES" "$CHECKOUT/workflow" >"$(python3 -c 'import site; print(site.getsitepackages()[0])')/host.pth"

cd "$CHECKOUT"
status=0
python3 -m pytest -p no:cacheprovider -p no:hypothesispytest --color=no --verbose --durations=0 --durations-min=5 "$@" </dev/null || status=$?
echo "$status" >/mnt/status
