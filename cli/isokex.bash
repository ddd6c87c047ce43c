# shellcheck shell=bash
# Completion for isokex. Commands and options come from its help, so they cannot go stale.

_isokex() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local commands word command='' choices=''

    # One a line, with a space after each word: "peer add ".
    commands=$("$program" --help | sed -nE 's/^  ([a-z0-9]+( [a-z]+)? ).*/\1/p')
    local i
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        [[ ${COMP_WORDS[i - 1]} == --@(socket|timeout|wait) ]] && continue
        [[ $'\n'$commands == *$'\n'"$command$word "* ]] && command+="$word "
    done

    case $previous in
    --flow)
        choices='fsxy bcnp optls sigma-i'
        [[ $command == 'demo ' ]] && choices+=' nike'
        [[ $command == 'nike ' ]] && choices=nike
        ;;
    --format) choices='hex base64 raw' ;;
    --op) choices='handshake action keygen encaps decaps key new noop' ;;
    --sign) choices='ed25519 ed25519+mldsa65' ;;
    --socket) ;;
    *)
        if [[ $current == -* ]]; then
            # shellcheck disable=SC2086 # The command may be two words.
            choices=$("$program" $command --help | sed -nE 's/^  (--[a-z-]+).*/\1/p')
        else
            choices=$(sed -nE "s/^$command([a-z0-9]+) .*/\\1/p" <<<"$commands" | uniq)
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _isokex isokex
