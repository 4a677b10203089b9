"""A scripted `command:` agent that edits real files. It is a script, not a model.

Its argument is a JSON file of rules. The first rule whose `id` pattern matches the task's id is followed:
`sleep` seconds, `write` files, `delete` files, `run` a shell command, then `exit` or give `answer`.
Each task is appended to calls.jsonl beside the rules.
"""

# Importing pathlib and subprocess would take half of a call.
# ruff: noqa: PTH103, PTH108, PTH120, PTH123
import fnmatch
import json
import os
import sys
import time


def main():
    with open(sys.argv[1]) as file:
        rules = json.load(file)
    task = json.load(sys.stdin)
    with open(f"{os.path.dirname(sys.argv[1])}/calls.jsonl", "a") as calls:
        calls.write(json.dumps(task) + "\n")
    rule = next((r for r in rules if fnmatch.fnmatchcase(task["id"], r["id"])), None)
    if rule is None:
        sys.exit(f"no rule matches task {task['id']}")
    time.sleep(rule.get("sleep", 0))
    for name, text in rule.get("write", {}).items():
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        with open(name, "w") as file:
            file.write(text)
    for name in rule.get("delete", []):
        os.unlink(name)
    if "run" in rule:
        import subprocess

        subprocess.run(rule["run"], shell=True, check=True)
    if "exit" in rule:
        sys.exit(rule["exit"])
    print(json.dumps(rule["answer"]))


if __name__ == "__main__":
    main()
