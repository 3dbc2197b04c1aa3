"""From rows to a model and a judgement of it: what the commands and the report do."""
