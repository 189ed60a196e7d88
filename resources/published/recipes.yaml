# What the authors' code did, model by model: laid over config.yaml's models under
# `protocol: published`. docs/methods/reproduction.md says where these are our reading.

cnn:
  finetune:
    learning_rate: 1.0e-3
    batch_size: 64
    augment: false
    shortcuts: &habits
      select_on_test: true
      max_tokens: task
      pool_padding: left
      training_seed: 2222
      ignore_dev: true
      drop_last_batch: true
    for_tasks:
      genomic_benchmarks: {keep_best: accuracy}
      nt_revised: {epochs: 20}

mamba_char:
  pretrain: {learning_rate: [1.0e-3, 5.0e-3, 8.0e-3, 1.0e-2, 3.0e-2], final_rate: 1.0e-4}
  finetune:
    learning_rate: [5.0e-5, 1.0e-4, 2.0e-4]
    augment: false
    shortcuts: &with_flips {<<: *habits, flip_every_split: true}
    for_tasks:
      genomic_benchmarks: {learning_rate: [1.0e-3, 2.0e-3, 1.0e-2], keep_best: accuracy}
      nt_revised: {learning_rate: [1.0e-3, 2.0e-3, 1.0e-2], epochs: 20}
      epigenetic_marks: {learning_rate: [1.0e-4, 3.0e-4, 5.0e-4]}

mamba_bpe: # over mamba_char's, which it extends
  tokenizer: dnabert2
  note: That the authors used DNABERT-2's vocabulary is our reading of their code.
  pretrain: {learning_rate: [8.0e-6, 1.0e-5, 3.0e-5, 5.0e-5], batch_size: 128}
  finetune:
    shortcuts: {pool_padding: right}
    for_tasks:
      genomic_benchmarks: {learning_rate: [1.0e-5, 5.0e-5, 1.0e-4]}
      nt_revised: &bpe_rates {learning_rate: [5.0e-5, 1.0e-4, 2.0e-4]}
      epigenetic_marks: *bpe_rates

hyenadna:
  pretrain: {learning_rate: 6.0e-4, final_rate: 1.0e-4}
  finetune:
    learning_rate: [6.0e-5, 6.0e-4, 6.0e-3]
    augment: false
    shortcuts: *with_flips
    for_tasks:
      genomic_benchmarks: {keep_best: accuracy}
      nt_revised: {learning_rate: [6.0e-5, 2.0e-4, 6.0e-4, 6.0e-3], epochs: 20}

caduceus: # it reads both strands alike, so the authors' flips on some tasks are left out
  pretrain: {learning_rate: 8.0e-3, final_rate: 1.0e-4}
  finetune:
    learning_rate: [1.0e-5, 1.0e-4, 5.0e-4, 1.0e-3, 2.0e-3]
    augment: false
    shortcuts: *habits
    for_tasks:
      genomic_benchmarks: {keep_best: accuracy}
      nt_revised: {learning_rate: [1.0e-5, 1.0e-4, 1.0e-3, 8.0e-3], epochs: 20}

hybrid_bert:
  pretrain: {learning_rate: 4.0e-4, reverse_complement: false}
  finetune:
    for_tasks: &on_next_kmer
      next_kmer: {steps: 20000, warmup: 1000, evaluate_every: 2500, learning_rate: 4.0e-4}
dnabert_4: &hybrid_comparison {finetune: {for_tasks: *on_next_kmer}}
dnabert_5: *hybrid_comparison
grover: *hybrid_comparison
nt_human_ref: *hybrid_comparison
hyenadna_released: *hybrid_comparison

gpt_neo:
  finetune:
    <<: &fixed
      learning_rate: 3.0e-5
      batch_size: 8
      epochs: 4
      evaluate_every: 400
      keep_best: loss
      augment: false
      warmup: 50
      decay: linear
      final_share: 0
    for_tasks:
      <<: &gue_limits
        prom_core_all: &tokens_80 {shortcuts: {max_tokens: 80}}
        prom_core_notata: *tokens_80
        prom_core_tata: *tokens_80
        prom_300_all: &tokens_310 {shortcuts: {max_tokens: 310}}
        prom_300_notata: *tokens_310
        prom_300_tata: *tokens_310
        splice_reconstructed: {shortcuts: {max_tokens: 410}}
        transcription_factors: {shortcuts: {max_tokens: 110}}
        virus_covid: {shortcuts: {max_tokens: 1024}}
      genomic_benchmarks: {learning_rate: 1.0e-4, shortcuts: {max_tokens: task}}
      nt_revised: {epochs: 3, evaluate_every: 200, shortcuts: {max_tokens: 500}}

nt_v2:
  finetune:
    <<: *fixed
    learning_rate: 1.0e-4
    for_tasks:
      <<:
        - *gue_limits
        - &nt_limits
          epigenetic_marks: {shortcuts: {max_tokens: 500}}
          splice_sites_all: {shortcuts: {max_tokens: 400}}
          splice_sites_acceptors: &tokens_600 {shortcuts: {max_tokens: 600}}
          splice_sites_donors: *tokens_600
          promoter_all: &tokens_300 {shortcuts: {max_tokens: 300}}
          promoter_no_tata: *tokens_300
          promoter_tata: *tokens_300
      genomic_benchmarks: {shortcuts: {max_tokens: task}}
      nt_revised: {learning_rate: 1.0e-4, epochs: 3, evaluate_every: 200, shortcuts: {max_tokens: 200}}
      gue: {batch_size: 32}
      virus_covid: {epochs: 30, shortcuts: {max_tokens: 1024}}

dnabert:
  finetune:
    <<: *fixed
    for_tasks:
      <<:
        - *gue_limits
        - *nt_limits
        - *on_next_kmer
        - &mouse_steps
          mouse_tfp_0: &steps_1000 {steps: 1000}
          mouse_tfp_1: *steps_1000
          mouse_tfp_2: *steps_1000
          mouse_tfp_3: *steps_1000
          mouse_tfp_4: *steps_1000
      genomic_benchmarks: {batch_size: 32, shortcuts: {max_tokens: task}}
      nt_revised: {batch_size: 32, epochs: 3, evaluate_every: 200, shortcuts: {max_tokens: 200}}
      prom_core_tata: {epochs: 10, evaluate_every: 200, shortcuts: {max_tokens: 80}}
      prom_300_tata: {epochs: 10, evaluate_every: 200, shortcuts: {max_tokens: 310}}
      splice_reconstructed: {epochs: 5, evaluate_every: 200, shortcuts: {max_tokens: 410}}
      transcription_factors: {epochs: 3, evaluate_every: 200, warmup: 30, shortcuts: {max_tokens: 110}}
      virus_covid: {batch_size: 32, epochs: 9, evaluate_every: 200, shortcuts: {max_tokens: 512}}

dnabert2:
  finetune:
    <<: *fixed
    for_tasks:
      <<: [*nt_limits, *on_next_kmer, *mouse_steps]
      genomic_benchmarks: {batch_size: 32, epochs: 6, shortcuts: {max_tokens: task}}
      nt_revised: {epochs: 3, evaluate_every: 200, shortcuts: {max_tokens: 200}}
      prom_core_all: &tokens_20 {shortcuts: {max_tokens: 20}}
      prom_core_notata: *tokens_20
      prom_core_tata: {epochs: 10, evaluate_every: 200, shortcuts: {max_tokens: 20}}
      prom_300_all: &tokens_70 {shortcuts: {max_tokens: 70}}
      prom_300_notata: *tokens_70
      prom_300_tata: {epochs: 10, evaluate_every: 200, shortcuts: {max_tokens: 70}}
      splice_reconstructed: {epochs: 5, evaluate_every: 200, shortcuts: {max_tokens: 80}}
      transcription_factors: {epochs: 3, evaluate_every: 200, warmup: 30, shortcuts: {max_tokens: 30}}
      virus_covid:
        {learning_rate: 2.0e-5, batch_size: 32, epochs: 8, evaluate_every: 200, shortcuts: {max_tokens: 256}}
