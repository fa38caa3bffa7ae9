"""What is routine in the output of programs that build, install and download."""

from praisonctx.artifacts.folding.rules import Program, Section

_PIP = Program(
    sign=r"Collecting \S|Requirement already satisfied: |Successfully installed ",
    sections=(Section(r" *╰─> .*", r" *\[end of output\]|\S.*"),),  # the output of a build that failed
    noise=(
        r"Collecting \S+(?: \(from .*\))?",
        r"Looking in (?:indexes|links): .*",
        r" *(?:Downloading|Using cached) \S+ \([\d.]+ \w+\)",
        r"Processing \S+\.whl(?: \(from .*\))?",
        r"Requirement already satisfied: .* \(from (?!-r ).*",
        r" +[━╸╺ ]+[\d.]+/[\d.]+ \w+ .*",
        r" +[A-Z][^:]*(?:: started|: finished with status 'done'| \.\.\. done)",
        r"(?:Installing collected packages|Building wheels for collected packages): .*",
        r" +(?:Created wheel for|Stored in directory:|Attempting uninstall:|Found existing installation:) .*",
        r" +Uninstalling \S+:",
    ),
    counted={"requirements already satisfied": r"Requirement already satisfied: .*"},
)

_UV = Program(
    sign=r"(?:Resolved|Prepared|Installed) \d+ packages? in ",
    noise=(r" ?Download(?:ing|ed) \S+(?: \([\d.]+\w+\))?",),
)

_NPM_SCRIPT = Program(sign=r"> \S+(?: \S+){0,2}\n> ", title=r"> (?:\S+@\S+ )?[\w:.-]+(?: /\S+)?", title_end=r"> .+")

_NPM_INSTALL = Program(
    sign=r"npm http |(?:added|removed|changed) \d+ packages?|up to date|Progress: resolved ",
    noise=(
        r"npm http (?:fetch GET [23]\d\d|cache) .*",
        r"\d+ packages? (?:is|are) looking for funding|  run `npm fund` for details",
        r"Progress: resolved \d+, reused \d+, downloaded \d+, added \d+",
    ),
)

_CARGO_STEP = r" +(?:Compiling|Checking|Downloaded|Downloading|Fresh|Documenting) \S+ v\d\S*(?: \(.*\))?"

_CARGO_BUILD = Program(
    sign=rf"{_CARGO_STEP}$| +Finished .* target\(s\) in ",
    sections=(Section(r"Caused by:"),),  # the output of a build script that failed
    passes=(_CARGO_STEP,),
    noise=(
        r" +(?:Updating \S+ index|Downloading crates \.\.\.|Downloaded \d+ crates? .*|Locking \d+ packages? to .*)",
        r" +Blocking waiting for file lock on .*",
        r" +Finished `?test`? .* target\(s\) in .*",
    ),
)

_GO_MODULES = Program(sign=r"go: downloading ", passes=(r"go: downloading \S+ v\S+",))

# Everything that tsc prints is a failure, so it loses only its colours and spare blank lines.
_TSC = Program(sign=r"\S.* error TS\d+: ")

_GIT_STEP = (
    r"(?:remote: )?(?:(?:Enumerating|Counting|Compressing|Receiving|Writing|Unpacking) objects|Resolving deltas"
    r"|Updating files): +\d"
)

_GIT = Program(
    sign=_GIT_STEP,
    noise=(
        rf"{_GIT_STEP}[\d%()/,.| ]*(?:(?:[KMG]iB|bytes)[\d/s,.| ]*)*(?:done\.|completed with .*)? *",
        r"(?:remote: )?Total \d+ \(delta \d+\), reused .*",
        r"Delta compression using up to \d+ threads",
    ),
)

_CURL = Program(
    sign=r" +% Total +% Received ",
    noise=(
        r" +% Total +% Received .*",
        r" +Dload +Upload +Total +Spent +Left +Speed",
        r" *\d+(?: +[\d.]+[kMGT]?){5,7}(?: +[\d:-]{5,8}){1,3} +[\d.]+[kMGT]? *",
    ),
)

_WGET = Program(sign=r" +\d+K \.{10} ", passes=(r" +\d+K [. ]+\d+% +[\d.]+[KMG]?[ =][\d.hms]+",))

_APT = Program(
    sign=r"Reading package lists\.\.\.|(?:Get|Hit):\d+ \w+:|Preparing to unpack ",
    noise=(
        r"(?:Get|Hit):\d+ \w+:.*",
        r"(?:Reading package lists|Building dependency tree|Reading state information)\.\.\.(?: Done)?",
        r"\(Reading database \.\.\. .*",
        r"Selecting previously unselected package \S+",
        r"(?:Preparing to unpack|Unpacking|Processing triggers for) .* \.\.\.",
    ),
    title=r"Setting up \S+ \(\S+\) \.\.\.",
    title_end=r"Processing triggers for .* \.\.\.",
)

_MAVEN = Program(
    sign=r"\[INFO\] (?:Scanning for projects|BUILD |--- )|(?:\[INFO\] )?Download(?:ing|ed) from ",
    noise=(
        r"(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: .*",
        r"Progress \(\d+\): .*",
        r"\[INFO\](?: *| -+| -+[<\[] .* [>\]]-+| --- .* ---| Scanning for projects\.\.\.| Finished at: .*)",
    ),
    title=r"\[INFO\] Running [\w.$]+",
    title_end=r"\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: .*",
)

_GRADLE = Program(
    sign=r"> Task :",
    passes=(r"\S.* > .* PASSED",),
    noise=(r"> Task :\S+ (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE|SKIPPED)", r"Download(?:ing)? https?://\S+"),
    title=r"> Task :\S+",
)

BUILDERS = (
    _PIP,
    _UV,
    _NPM_SCRIPT,
    _NPM_INSTALL,
    _CARGO_BUILD,
    _GO_MODULES,
    _TSC,
    _GIT,
    _CURL,
    _WGET,
    _APT,
    _MAVEN,
    _GRADLE,
)
