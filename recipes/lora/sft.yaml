# For `trl sft --config`. An option on the command line overrides the line of the same name here.
model_name_or_path: HuggingFaceTB/SmolLM2-360M-Instruct
datasets:
  - path: json
    data_files: train.jsonl
output_dir: adapter

assistant_only_loss: true
# askrows keeps lines within --tokens. A limit here would cut off the reply, which comes last.
max_length: null

use_peft: true
lora_r: 16
lora_alpha: 32
lora_dropout: 0.0
lora_target_modules: all-linear

num_train_epochs: 1
learning_rate: 3.0e-4
warmup_steps: 5
per_device_train_batch_size: 1
gradient_accumulation_steps: 2
gradient_checkpointing: false
dtype: bfloat16
bf16: true
seed: 1

# A run that is cut short can be merged from its last checkpoint, or resumed.
save_steps: 20
save_total_limit: 2
logging_steps: 5
report_to: none
