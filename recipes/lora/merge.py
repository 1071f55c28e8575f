"""Merges a LoRA adapter into its base model: python merge.py ADAPTER_FOLDER NEW_FOLDER"""

import shutil
import sys

from peft import AutoPeftModelForCausalLM
from transformers import AutoTokenizer

if len(sys.argv) != 3:
    sys.exit(__doc__)
adapter, folder = sys.argv[1:]
# In 16 bits, rounding would lose much of a small update.
model = AutoPeftModelForCausalLM.from_pretrained(adapter, dtype="float32")
base = model.active_peft_config.base_model_name_or_path
model.merge_and_unload().save_pretrained(folder)
AutoTokenizer.from_pretrained(base).save_pretrained(folder)
shutil.copy(f"{adapter}/askrows.json", folder)
