# shellcheck shell=sh
# Runs one of Slurm's programs. Each takes defaults from variables, which may be those of another job.

for name in $(env | sed -n 's/^\(SLURM_[A-Z0-9_]*\)=.*/\1/p; s/^\(SRUN_[A-Z0-9_]*\)=.*/\1/p; s/^\(SQUEUE_[A-Z0-9_]*\)=.*/\1/p'); do
    case $name in
    SLURM_CONF | SLURM_CONF_SERVER | SLURM_JWT) ;;
    *) unset "$name" ;;
    esac
done
if ! command -v "$1" >/dev/null; then
    echo "Slurm's $1 is not on PATH. Run this on a login node of the cluster, or name one with --ssh." >&2
    exit 1
fi
# Not in this shell's place: a SIGTERM that is meant for it would make srun kill its step.
"$@"
exit
