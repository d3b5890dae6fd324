#!/usr/bin/env bash
# Starts a real Slurm on the hosts that nodes.sh has made in DIR, whose `down` ends it. Clients need SLURM_CONF=DIR/slurm.conf.
#
#   slurm.sh DIR
set -euo pipefail
bed=$(realpath "${1:?give a folder}")
on() { "$(dirname "$0")/nodes.sh" "$bed" on "$@"; }
export SLURM_CONF=$bed/slurm.conf

mkdir -p "$bed/munge" "$bed/state"
chmod 755 "$bed" # munged refuses a socket that not everyone can reach
mungekey --create --keyfile "$bed/munge/key"
on head munged --key-file "$bed/munge/key" --socket "$bed/munge/socket" --pid-file "$bed/munge/pid" \
  --log-file "$bed/munge/log" --seed-file "$bed/munge/seed"

cat >"$SLURM_CONF" <<END
ClusterName=ridgeline
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket=$bed/munge/socket
StateSaveLocation=$bed/state
SlurmctldPidFile=$bed/state/pid
SlurmctldLogFile=$bed/slurmctld.log
SlurmdSpoolDir=$bed/%n/spool
SlurmdPidFile=$bed/%n/slurmd.pid
SlurmdLogFile=$bed/%n/slurmd.log
TmpFS=$bed/%n/tmp
MailProg=/bin/true
# The nodes claim more CPUs than the machine has, and nothing is confined.
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
NodeName=node[1-3] CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END
# A namespace hides /sys/fs/cgroup, and slurmd would die trying to tell its version.
echo CgroupPlugin=cgroup/v1 >"$bed/cgroup.conf"

on head slurmctld
for node in node1 node2 node3; do
  mkdir -p "$bed/$node/spool"
  on "$node" slurmd -N "$node"
done
for _ in {1..300}; do
  [ "$(on head sinfo --noheader --format '%D %t')" != "3 idle" ] || exit 0
  sleep 0.2
done
echo "Slurm's nodes did not come up" >&2
tail -n 20 "$bed/slurmctld.log" "$bed"/node*/slurmd.log >&2
exit 1
