"""The stages that labelled prompts get: python -m tests.benchmarks.stages

The prompts are model-written and model-labelled. A row has a label, what the conversation had done, and the prompt.
"""

from collections import Counter, defaultdict
from pathlib import Path

from praisonctx import EscalationPipeline
from tests.benchmarks.harness import heading, row

# The stage that the prompt before had reached, and its answer.
BEFORE = {
    "none": (None, ""),
    "answered": ("direct", "That is how it works."),
    "looked": ("heuristic", "That is how it works."),
    "offered": ("heuristic", "Shall I change it?"),
    "edited": ("planned", "Done."),
}
STAGES = ("direct", "heuristic", "planned")


def stages_by_label(name):
    """Count each label's stages, with `autonomous` as `planned`."""
    counts = defaultdict(Counter)
    for line in (Path(__file__).parent / "prompts" / f"{name}.tsv").read_text().splitlines():
        label, before, prompt = line.split("\t", 2)
        previous, answer = BEFORE[before]
        stage = EscalationPipeline().begin(prompt.replace("\\n", "\n"), previous, answer=answer)
        counts[label]["planned" if stage == "autonomous" else stage.value] += 1
    return counts


def main():
    for name in ("tuning", "held-out"):
        heading(name, *STAGES)
        for label, counts in sorted(stages_by_label(name).items()):
            row(label, *(counts[stage] for stage in STAGES))


if __name__ == "__main__":
    main()
