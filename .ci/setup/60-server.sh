# The sshd that the recipe for a server is tested over. Debian's package would also start one as a service.
conda_forge openssh openssh=10.5p1
export PATH="$PATH:$BOSS_TOOLS/openssh/bin"
