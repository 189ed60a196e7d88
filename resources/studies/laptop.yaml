# Characters against BPE, their controls and best_small, on nine GUE tasks, in under 2 hours on 2
# cores. Every size and recipe here was chosen on validation data.
# docs/methods/measurements.md has the result.
study:
  name: laptop
  models: [best_small, mamba_char, mamba_bpe]
  tasks:
    [prom_core_tata, prom_core_all, prom_300_tata, human_tfp_0, human_tfp_2, human_tfp_4,
     mouse_tfp_0, mouse_tfp_2, mouse_tfp_3]
  seeds: 3
  compare: [[mamba_char, mamba_bpe], [best_small, mamba_char], [best_small, mamba_bpe]]
  controls: true

tokenizers:
  bpe_256: {kind: bpe, vocab_size: 256, genome: laptop, label: BPE-256}

models:
  mamba_char:
    genome: laptop
    width: 48
    layers: 2
    states: 8
    pretrain:
      {steps: 8000, batch_size: 16, window: 256, learning_rate: 1.0e-2, evaluations: 10,
       evaluation_bases: 200000}
    finetune: {epochs: 4, batch_size: 32, learning_rate: 6.0e-3, weight_decay: 0.3, warmup: 0.05}
  mamba_bpe: {tokenizer: bpe_256} # it extends mamba_char
  kmer_baseline: {k: [4, 5, 6, 7], penalty: [0.1, 1, 10]}
