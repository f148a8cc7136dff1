#!/bin/sh
# Installs the programs that `make demo` or `make test` needs, if they are missing.
set -eu
tools="${XDG_CACHE_HOME:-$HOME/.cache}/trimtab/tools"
PATH="$PATH:/usr/sbin:$tools/bin"

have() { command -v "$1" > /dev/null 2>&1; }
fail() { echo "$1" >&2; exit 1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_packages() {
    if have apt-get; then
        as_root apt-get update -qq || return
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" > /dev/null || return
        # Debian starts these as services on installing them. Trimtab runs private ones.
        if [ -d /run/systemd/system ]; then
            for package in "$@"; do
                case $package in nats-server | prometheus) as_root systemctl disable --now "$package" || true ;; esac
            done
        fi
    elif have dnf; then as_root dnf install -y -q "$@"
    elif have pacman; then as_root pacman -S --noconfirm --needed "$@"
    elif have apk; then as_root apk add "$@"
    elif have brew; then brew install "$@"
    else return 1
    fi
}

# Each argument is PROGRAM:PACKAGE.
from_system() {
    missing=""
    for pair in "$@"; do have "${pair%:*}" || missing="$missing ${pair#*:}"; done
    [ -n "$missing" ] || return 0
    echo "Installing$missing with the system's package manager"
    # shellcheck disable=SC2086
    install_packages $missing || fail "Install these with your package manager, then run make again:$missing"
}

from_conda_forge() {
    for program in etcd kube-apiserver kubectl helm docker-compose; do
        [ -x "$tools/bin/$program" ] && continue
        for installer in micromamba mamba conda; do
            have $installer || continue
            echo "Installing the Kubernetes control plane into $tools"
            rm -rf "$tools"
            $installer create -y -q -p "$tools" --override-channels -c conda-forge "$@" > /dev/null && return
        done
        fail "Install micromamba or conda, which fetch these from conda-forge, then run make again: $*"
    done
}

from_system nats-server:nats-server
if [ "$1" = test ]; then
    from_system prometheus:prometheus chromium:chromium openssl:openssl git:git setpriv:util-linux \
        qemu-system-x86_64:qemu-system-x86 cpio:cpio busybox:busybox-static
    from_conda_forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kubernetes-helm=4.2.0 docker-compose=5.5.1
fi
