# Verdict helper for hooks, from `interlock hook shell`. For bash and dash.
#
# Source it first. The hook then prints exactly one line as it ends:
#
#     [RELAY] VERDICT=WORD reason="REASON"DETAIL
#
# WORD is CANNOT-JUDGE until the hook calls `relay_verdict_set WORD REASON [DETAIL]`.
# The three are kept in RELAY_VERDICT, RELAY_VERDICT_REASON and RELAY_VERDICT_DETAIL,
# which the hook may also read and assign.
# The line goes to stderr if RELAY_VERDICT_STREAM=stderr is set before sourcing, and
# always under Codex and Gemini CLI, which expect JSON on stdout. Under those two it is
# left out after an exit status that the line itself would turn into a refusal.

# A subshell keeps its parent's $$, so sourcing again there changes nothing either.
if [ "${_relay_owner-}" != "$$" ]; then
	_relay_owner=$$
	_relay_stream=${RELAY_VERDICT_STREAM-}
	# Codex puts a folder of its own on PATH, and has no variable that names it.
	_relay_parent=
	{ IFS= read -r _relay_parent <"/proc/$PPID/comm"; } 2>/dev/null || :
	case "${GEMINI_SESSION_ID:+/gemini-hook/}$_relay_parent:${PATH-}" in
	/gemini-hook/*) _relay_stream=stderr _relay_agent=gemini ;;
	codex* | */codex-arg0*) _relay_stream=stderr _relay_agent=codex ;;
	*) _relay_agent= ;;
	esac
	RELAY_VERDICT=CANNOT-JUDGE
	RELAY_VERDICT_REASON='the hook set no verdict'
	RELAY_VERDICT_DETAIL=
	# _relay_set is the last word that did not come by an assignment.
	_relay_set=$RELAY_VERDICT
	# A subshell cannot set its parent's variables, so it leaves its verdict here.
	_relay_note=${XDG_RUNTIME_DIR:-${HOME:-/nonexistent}}/.relay-verdict.$$

	_relay_drop_note() {
		if [ -e "$_relay_note" ]; then rm -f -- "$_relay_note" 2>/dev/null || :; fi
	}

	relay_verdict_set() {
		RELAY_VERDICT=${1-}
		RELAY_VERDICT_REASON=${2-}
		RELAY_VERDICT_DETAIL=${3-}
		_relay_set=$RELAY_VERDICT
		_relay_pid=${BASHPID-}
		if [ -z "$_relay_pid" ] && [ -r /proc/self/stat ]; then
			IFS=' ' read -r _relay_pid _relay_unused </proc/self/stat || :
		fi
		if [ "${_relay_pid:-$$}" = "$$" ]; then
			_relay_drop_note
		else
			(umask 077 && printf '%s\nreason="%s"%s' "${1-}" "${2-}" "${3-}" >|"$_relay_note") 2>/dev/null || :
		fi
	}

	# $1 says what went wrong, and is empty after exit 0.
	_relay_finish() {
		trap - EXIT
		if [ -n "${_relay_printed-}" ]; then return 0; fi
		_relay_printed=$$
		_relay_word=${RELAY_VERDICT-CANNOT-JUDGE}
		_relay_rest="reason=\"${RELAY_VERDICT_REASON-}\"${RELAY_VERDICT_DETAIL-}"
		# Whether an assignment or a subshell came last is not known, so bad news wins.
		if [ -s "$_relay_note" ] && { [ "$_relay_word" = "$_relay_set" ] || [ "$_relay_word" = HEALTHY ]; }; then
			{ IFS= read -r _relay_word && _relay_rest=$(cat); } <"$_relay_note" || _relay_word=CANNOT-JUDGE
		fi
		_relay_drop_note
		if [ -n "$1" ] && [ "$_relay_word" = HEALTHY ]; then
			_relay_word=CANNOT-JUDGE
			_relay_rest="reason=\"the hook $1 after its check had passed\""
		fi
		case "$_relay_agent $1" in
		"gemini exited 1") ;;
		"gemini exited "* | "codex exited 2") return 0 ;;
		esac
		if [ "$_relay_stream" = stderr ]; then
			printf '[RELAY] VERDICT=%s %s\n' "$_relay_word" "$_relay_rest" >&2 || :
		else
			printf '[RELAY] VERDICT=%s %s\n' "$_relay_word" "$_relay_rest" || :
		fi
	}

	_relay_on_exit() {
		if [ "$1" = 0 ]; then _relay_finish ''; else _relay_finish "exited $1"; fi
	}

	# A hook that has an EXIT trap of its own calls this from there.
	relay_emit_verdict() {
		_relay_on_exit "$?"
	}

	# The hook still dies of its signal. Only bash survives one, and that is QUIT.
	_relay_on_signal() {
		_relay_finish "got SIG$1"
		trap - "$1"
		kill "-$1" "$$"
		exit 131
	}

	_relay_printed=
	_relay_drop_note
	trap '_relay_on_exit "$?"' EXIT
	# Every signal that would end the shell. Not every system has the last ones.
	for _relay_signal in HUP INT QUIT ILL TRAP ABRT BUS FPE USR1 SEGV USR2 PIPE ALRM TERM XCPU XFSZ VTALRM PROF SYS \
		IO PWR STKFLT 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64; do
		command trap "_relay_on_signal $_relay_signal" "$_relay_signal" || :
	done 2>/dev/null
fi
