# Runs a command on each file by itself, since TAP does not name files. Usage: COMMAND FILE...
command=$1 number=100000
shift
for file; do
  number=$((number + 1))
  { echo "$file"; sh -c "$command \"\$1\"" sh "$file" 2>&1; printf '\n%s\n' $?; } >"$BOSS_REPORTS/$number.out"
done
