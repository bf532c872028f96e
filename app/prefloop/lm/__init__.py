"""Tuning language models on a project's judgements. Needs the extra `lm`."""

import os

# TRL reports each trainer that is made, unless told not to before it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# A batch's logits take hundreds of megabytes, which are several times dearer in small pages.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
