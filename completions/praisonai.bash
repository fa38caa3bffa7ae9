# Made by `praisonai completions bash`.
_praisonai() {
    local at="" word current="${COMP_WORDS[COMP_CWORD]}"
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case "${at:+$at }$word" in run|chat|stage|context|undo|diff|trust|doctor|completions|artifacts|'artifacts list'|'artifacts add'|'artifacts show'|'artifacts head'|'artifacts tail'|'artifacts chunk'|'artifacts grep'|'artifacts toc'|'artifacts search'|'artifacts export'|'artifacts rm'|runs|'runs list'|'runs show'|'runs export'|'runs rm'|'runs prune') at="${at:+$at }$word" ;; esac
    done
    case "$at:${COMP_WORDS[COMP_CWORD-1]}" in
        :-m|:--model) :; return ;;
        :--base-url) :; return ;;
        :--context-window) :; return ;;
        :--reasoning-effort) COMPREPLY=($(compgen -W "low medium high" -- "$current")); return ;;
        :--stage) COMPREPLY=($(compgen -W "direct heuristic planned autonomous" -- "$current")); return ;;
        :--max-iterations) :; return ;;
        :--doom-loop-threshold) :; return ;;
        :--max-cost) :; return ;;
        :--permissions) COMPREPLY=($(compgen -W "read-only ask auto full" -- "$current")); return ;;
        :--allow) :; return ;;
        :--deny) :; return ;;
        :--add-dir) compopt -o dirnames; return ;;
        :-f|:--file) compopt -o default; return ;;
        :--resume) :; return ;;
        :-C|:--directory) compopt -o dirnames; return ;;
        :--output) COMPREPLY=($(compgen -W "text json jsonl" -- "$current")); return ;;
        :--schema) compopt -o default; return ;;
        run:-m|run:--model) :; return ;;
        run:--base-url) :; return ;;
        run:--context-window) :; return ;;
        run:--reasoning-effort) COMPREPLY=($(compgen -W "low medium high" -- "$current")); return ;;
        run:--stage) COMPREPLY=($(compgen -W "direct heuristic planned autonomous" -- "$current")); return ;;
        run:--max-iterations) :; return ;;
        run:--doom-loop-threshold) :; return ;;
        run:--max-cost) :; return ;;
        run:--permissions) COMPREPLY=($(compgen -W "read-only ask auto full" -- "$current")); return ;;
        run:--allow) :; return ;;
        run:--deny) :; return ;;
        run:--add-dir) compopt -o dirnames; return ;;
        run:-f|run:--file) compopt -o default; return ;;
        run:--resume) :; return ;;
        run:-C|run:--directory) compopt -o dirnames; return ;;
        run:--output) COMPREPLY=($(compgen -W "text json jsonl" -- "$current")); return ;;
        run:--schema) compopt -o default; return ;;
        chat:-m|chat:--model) :; return ;;
        chat:--base-url) :; return ;;
        chat:--context-window) :; return ;;
        chat:--reasoning-effort) COMPREPLY=($(compgen -W "low medium high" -- "$current")); return ;;
        chat:--stage) COMPREPLY=($(compgen -W "direct heuristic planned autonomous" -- "$current")); return ;;
        chat:--max-iterations) :; return ;;
        chat:--doom-loop-threshold) :; return ;;
        chat:--max-cost) :; return ;;
        chat:--permissions) COMPREPLY=($(compgen -W "read-only ask auto full" -- "$current")); return ;;
        chat:--allow) :; return ;;
        chat:--deny) :; return ;;
        chat:--add-dir) compopt -o dirnames; return ;;
        chat:-f|chat:--file) compopt -o default; return ;;
        chat:--resume) :; return ;;
        chat:-C|chat:--directory) compopt -o dirnames; return ;;
        chat:--output) COMPREPLY=($(compgen -W "text json jsonl" -- "$current")); return ;;
        chat:--schema) compopt -o default; return ;;
        context:--run) :; return ;;
        undo:--run) :; return ;;
        undo:--keep) :; return ;;
        diff:--run) :; return ;;
        'artifacts head:-n'|'artifacts head:--lines') :; return ;;
        'artifacts tail:-n'|'artifacts tail:--lines') :; return ;;
        'artifacts grep:-C'|'artifacts grep:--context'|'artifacts grep:--context-lines') :; return ;;
        'artifacts grep:-m'|'artifacts grep:--max-matches') :; return ;;
        'artifacts export:-o'|'artifacts export:--output') compopt -o default; return ;;
        'runs list:-n'|'runs list:--limit') :; return ;;
        'runs export:-o'|'runs export:--output') compopt -o default; return ;;
        'runs prune:--older-than') :; return ;;
    esac
    case "$at:$current" in
        :-*) COMPREPLY=($(compgen -W "--help -m --model --base-url --context-window --reasoning-effort --autonomy --no-autonomy --stage --auto-escalate --no-auto-escalate --max-iterations --doom-loop-threshold --max-cost --permissions --allow --deny --add-dir -f --file -c --continue --resume -C --directory --no-stdin -q --quiet --output --schema --version" -- "$current")) ;;
        :*) COMPREPLY=($(compgen -W "run chat stage context undo diff trust doctor completions artifacts runs" -- "$current")) ;;
        run:-*) COMPREPLY=($(compgen -W "-m --model --base-url --context-window --reasoning-effort --autonomy --no-autonomy --stage --auto-escalate --no-auto-escalate --max-iterations --doom-loop-threshold --max-cost --permissions --allow --deny --add-dir -f --file -c --continue --resume -C --directory --no-stdin -q --quiet --output --schema --help" -- "$current")) ;;
        chat:-*) COMPREPLY=($(compgen -W "-m --model --base-url --context-window --reasoning-effort --autonomy --no-autonomy --stage --auto-escalate --no-auto-escalate --max-iterations --doom-loop-threshold --max-cost --permissions --allow --deny --add-dir -f --file -c --continue --resume -C --directory --no-stdin -q --quiet --output --schema --help" -- "$current")) ;;
        stage:-*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        context:-*) COMPREPLY=($(compgen -W "--run --json --help" -- "$current")) ;;
        context:*) COMPREPLY=($(compgen -W "config stats budget history dump" -- "$current")) ;;
        undo:-*) COMPREPLY=($(compgen -W "--redo --list --dry-run --run --keep --json --help" -- "$current")) ;;
        diff:-*) COMPREPLY=($(compgen -W "--run --json --help" -- "$current")) ;;
        trust:-*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        doctor:-*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        completions:-*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        completions:*) COMPREPLY=($(compgen -W "bash zsh fish" -- "$current")) ;;
        artifacts:-*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        artifacts:*) COMPREPLY=($(compgen -W "list add show head tail chunk grep toc search export rm" -- "$current")) ;;
        'artifacts list:-'*) COMPREPLY=($(compgen -W "--all --json --help" -- "$current")) ;;
        'artifacts add:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'artifacts show:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'artifacts head:-'*) COMPREPLY=($(compgen -W "-n --lines --json --help" -- "$current")) ;;
        'artifacts tail:-'*) COMPREPLY=($(compgen -W "-n --lines --json --help" -- "$current")) ;;
        'artifacts chunk:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'artifacts grep:-'*) COMPREPLY=($(compgen -W "-C --context --context-lines -m --max-matches -i --ignore-case --json --help" -- "$current")) ;;
        'artifacts toc:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'artifacts search:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'artifacts export:-'*) COMPREPLY=($(compgen -W "-o --output --help" -- "$current")) ;;
        'artifacts rm:-'*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        runs:-*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        runs:*) COMPREPLY=($(compgen -W "list show export rm prune" -- "$current")) ;;
        'runs list:-'*) COMPREPLY=($(compgen -W "--here -n --limit --json --help" -- "$current")) ;;
        'runs show:-'*) COMPREPLY=($(compgen -W "--json --help" -- "$current")) ;;
        'runs export:-'*) COMPREPLY=($(compgen -W "-o --output --help" -- "$current")) ;;
        'runs rm:-'*) COMPREPLY=($(compgen -W "--help" -- "$current")) ;;
        'runs prune:-'*) COMPREPLY=($(compgen -W "--older-than --dry-run --json --help" -- "$current")) ;;
        *) compopt -o default ;;
    esac
}
complete -F _praisonai praisonai
