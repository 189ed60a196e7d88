# The catalogue and the default study. Lay your own file over this one; the keys are in
# docs/reference/settings.md. In a path, {workflow} is this folder, {downloads} is downloads.folder.
# What changes under `protocol: published` is in resources/published/recipes.yaml.

study:
  name: paper
  protocol: controlled
  experiments: [lindsey, hybrid]

results: results
work: work
from_archive: false # rebuild tables and figures from results/<study>/ alone
assumed_tflops: 20 # one GPU's sustained speed, for estimates of time
leakage: {identity: 0.9, coverage: 0.5, min_bases: 40} # what the audit counts as a copy
downloads:
  folder: downloads
  table: "{workflow}/resources/downloads.tsv"
  tasks: "{workflow}/resources/tasks.tsv" # the 44 benchmark tasks, which join `tasks` below

experiments:
  lindsey: # Lindsey et al. 2025, doi:10.1093/bioinformatics/btaf456
    models: [cnn, gpt_neo, dnabert2, mamba_bpe, nt_v2, dnabert, hyenadna, mamba_char, caduceus]
    tasks: [genomic_benchmarks, nt_revised, gue]
    seeds: 10
    compare: [[mamba_char, mamba_bpe]]
    controls: true
    pretrain_seeds: 3
    outputs: [standard, jaspar, numbers_lindsey, agreement_lindsey, claims_lindsey]
  hybrid: # arXiv:2507.18570
    models:
      [hybrid_bert, kmer_bert, bpe_bert, hybrid_bert_no_lstm,
       bpe_bert_100, bpe_bert_300, bpe_bert_1200, bpe_bert_5000,
       grover, dnabert2, dnabert_4, dnabert_5, dnabert, hyenadna_released, nt_human_ref,
       markov, markov_task, commonest_class]
    tasks: [next_3mer, next_4mer, next_5mer]
    seeds: 5
    compare:
      - [hybrid_bert, kmer_bert]
      - [hybrid_bert, bpe_bert]
      - [hybrid_bert, hybrid_bert_no_lstm]
      - [hybrid_bert, markov]
    controls: true
    pretrain_seeds: 3
    outputs:
      [intervals, forest, controls, leakage, hybrid_figure1, hybrid_figure2, hybrid_figure3, hybrid_figure5, hybrid_figure6,
       hybrid_figure8, hybrid_figure9, hybrid_figure10, hybrid_figure11, hybrid_figure12,
       hybrid_figure13, next_kmer_accuracy, next_kmer_differences, masking_leakage,
       chosen_settings, numbers_hybrid, agreement_hybrid, claims_hybrid]

genomes:
  hg38:
    fasta: "{downloads}/genomes/hg38.ml.fa.gz"
    splits: "{downloads}/genomes/hg38_splits.bed"
  hg19: # chr21 is kept for the next-k-mer tasks; unplaced contigs may hold pieces of it
    fasta: "{downloads}/genomes/hg19.fa.gz"
    records: chr(\d+|X|Y)
    exclude: [chr21]
  laptop: # chromosome 20 of GRCh37; point it at any FASTA
    fasta: "{downloads}/genomes/hg19_chr20.fa.gz"
  chr20_excerpt:
    fasta: "{workflow}/resources/demo/chr20_excerpt.fa.gz"

tokenizers:
  char: {kind: char}
  kmer_6: {kind: kmer, k: 6}
  blocked_6: {kind: blocked_kmer, k: 6}
  bpe_4096: {kind: bpe, vocab_size: 4096, genome: hg38, label: BPE}
  hybrid_600: {kind: hybrid, k: 6, merges: 600, genome: hg19}
  # Five special tokens, four bases, and a token for each merge.
  bpe_100: {kind: bpe, vocab_size: 109, genome: hg19, label: BPE-100}
  bpe_300: {kind: bpe, vocab_size: 309, genome: hg19, label: BPE-300}
  bpe_600: {kind: bpe, vocab_size: 609, genome: hg19, label: BPE-600}
  bpe_1200: {kind: bpe, vocab_size: 1209, genome: hg19, label: BPE-1200}
  bpe_5000: {kind: bpe, vocab_size: 5009, genome: hg19, label: BPE-5000}
  gpt_neo:
    kind: published
    style: text
    resolution: subword
    label: English BPE
    folder: "{downloads}/checkpoints/gpt_neo"
  nt_v2:
    kind: published
    style: nt
    resolution: subword
    label: blocked 6-mers
    folder: "{downloads}/checkpoints/nt_v2"
  nt_human_ref:
    kind: published
    style: nt
    resolution: subword
    label: blocked 6-mers
    folder: "{downloads}/checkpoints/nt_human_ref"
  dnabert_4:
    kind: published
    style: dnabert
    resolution: nucleotide
    label: overlapping 4-mers
    folder: "{downloads}/checkpoints/dnabert_4"
  dnabert_5:
    kind: published
    style: dnabert
    resolution: nucleotide
    label: overlapping 5-mers
    folder: "{downloads}/checkpoints/dnabert_5"
  dnabert_6:
    kind: published
    style: dnabert
    resolution: nucleotide
    label: overlapping 6-mers
    folder: "{downloads}/checkpoints/dnabert_6"
  dnabert2:
    kind: published
    style: bpe
    resolution: subword
    label: DNABERT-2's BPE
    folder: "{downloads}/checkpoints/dnabert2"
  grover:
    kind: published
    style: bpe
    resolution: subword
    label: GROVER's BPE
    folder: "{downloads}/checkpoints/grover"
  hyena: {kind: published, style: hyena, resolution: nucleotide, label: characters, complements: true}

models:
  # Baselines
  kmer_baseline: {label: k-mer counts, architecture: kmer_linear}
  markov: {label: Markov (genome), architecture: markov, genome: hg19}
  markov_task: {label: Markov (task), architecture: markov}
  commonest_class: {label: Commonest class, architecture: commonest}
  best_small: # the bar that a pretrained model should have to clear
    label: Best small
    architecture: motif_blend
    tokenizer: char
    baseline: true
    fixed_recipe: true
    finetune:
      {steps: 2000, evaluate_every: 250, batch_size: 64, learning_rate: 1.5e-2, weight_decay: 1.0,
       warmup: 0.05, final_share: 0}
  cnn:
    label: CNN
    architecture: cnn
    tokenizer: char
    baseline: true
    finetune: {learning_rate: [3.0e-4, 1.0e-3, 3.0e-3, 1.0e-2], batch_size: [64, 128]}

  # Pretrained here
  mamba_char:
    label: Mamba-char
    architecture: mamba
    tokenizer: char
    genome: hg38
    width: 256
    layers: 4
  mamba_bpe: {label: Mamba-bpe, extends: mamba_char, tokenizer: bpe_4096}
  hyenadna:
    label: HyenaDNA
    architecture: hyenadna
    tokenizer: char
    genome: hg38
    width: 256
    layers: 4
  caduceus:
    label: Caduceus
    architecture: caduceus
    variant: ps
    tokenizer: char
    genome: hg38
    width: 256
    layers: 4
    pretrain: {reverse_complement: false} # it sees both strands anyway
  hybrid_bert:
    label: Hybrid BERT
    architecture: bert
    tokenizer: hybrid_600
    genome: hg19
    width: 768
    layers: 12
    heads: 12
    lstm: 768
    pretrain:
      <<: &hybrid_optimiser
        batch_size: 400 # the paper's 16, accumulated 25 times
        betas: [0.9, 0.98]
        epsilon: 1.0e-6
        weight_decay: 0.01
        decay: linear
        final_share: 0
      steps: 20000
      warmup: 1000
      window: 305
      learning_rate: [1.0e-4, 2.0e-4, 4.0e-4]
      sweep_steps: 2000
      evaluations: 8
      keep: best
    finetune: &on_next_kmer
      for_tasks:
        next_kmer: &next_kmer_recipe
          <<: *hybrid_optimiser
          steps: 5000
          warmup: 250
          evaluate_every: 500
          learning_rate: [3.0e-5, 1.0e-4, 4.0e-4]
          search_seeds: 1
          keep_best: loss
  kmer_bert: {label: 6-mers alone, extends: hybrid_bert, tokenizer: kmer_6}
  bpe_bert: {label: BPE-600 alone, extends: hybrid_bert, tokenizer: bpe_600}
  hybrid_bert_no_lstm: {label: "Hybrid, no LSTM", extends: hybrid_bert, lstm: 0}
  bpe_bert_100: {label: BPE-100 alone, extends: hybrid_bert, tokenizer: bpe_100}
  bpe_bert_300: {label: BPE-300 alone, extends: hybrid_bert, tokenizer: bpe_300}
  bpe_bert_1200: {label: BPE-1200 alone, extends: hybrid_bert, tokenizer: bpe_1200}
  bpe_bert_5000: {label: BPE-5000 alone, extends: hybrid_bert, tokenizer: bpe_5000}

  # From published weights
  gpt_neo:
    label: GPT-Neo
    architecture: gpt_neo
    tokenizer: gpt_neo
    weights: "{downloads}/checkpoints/gpt_neo"
    baseline: true
    finetune: &attention_search
      <<: *on_next_kmer
      learning_rate: [1.0e-5, 3.0e-5, 1.0e-4]
      batch_size: 32
      epochs: 5
      warmup: 0.06
      weight_decay: 0.01
  nt_v2:
    label: NT-v2
    architecture: nt_v2
    tokenizer: nt_v2
    weights: "{downloads}/checkpoints/nt_v2"
    finetune:
      <<: *attention_search
      for_tasks:
        nt_revised:
          learning_rate: [1.0e-4, 3.0e-4, 1.0e-3]
          lora: {rank: 8, alpha: 16, dropout: 0.05, modules: [query, key, value, dense]}
  dnabert:
    label: DNABERT
    architecture: bert
    tokenizer: dnabert_6
    weights: "{downloads}/checkpoints/dnabert_6"
    finetune: *attention_search
  dnabert_4:
    label: DNABERT 4-mer
    architecture: bert
    tokenizer: dnabert_4
    weights: "{downloads}/checkpoints/dnabert_4"
    finetune: *attention_search
  dnabert_5:
    label: DNABERT 5-mer
    architecture: bert
    tokenizer: dnabert_5
    weights: "{downloads}/checkpoints/dnabert_5"
    finetune: *attention_search
  dnabert2:
    label: DNABERT-2
    architecture: dnabert2
    tokenizer: dnabert2
    weights: "{downloads}/checkpoints/dnabert2"
    finetune: *attention_search
  grover:
    label: GROVER
    architecture: bert
    tokenizer: grover
    weights: "{downloads}/checkpoints/grover"
    finetune: *attention_search
  nt_human_ref:
    label: NT human-ref
    architecture: esm
    tokenizer: nt_human_ref
    weights: "{downloads}/checkpoints/nt_human_ref"
    finetune: *attention_search
  hyenadna_released:
    label: HyenaDNA (released)
    architecture: hyenadna
    tokenizer: hyena
    weights: "{downloads}/checkpoints/hyenadna_small_32k"
    finetune: *on_next_kmer
  caduceus_ps_released:
    label: Caduceus-PS (released)
    architecture: caduceus
    variant: ps
    tokenizer: hyena
    weights: "{downloads}/checkpoints/caduceus_ps_1k"
  caduceus_ph_released:
    label: Caduceus-Ph (released)
    architecture: caduceus
    variant: ph
    tokenizer: hyena
    weights: "{downloads}/checkpoints/caduceus_ph_1k"

tasks:
  next_2mer: &next_kmer
    label: Next 2-mer
    next_kmer: 2
    genome: hg19
    record: chr21
    category: next_kmer
    benchmark: next_kmer
  next_3mer: {<<: *next_kmer, label: Next 3-mer, next_kmer: 3}
  next_4mer: {<<: *next_kmer, label: Next 4-mer, next_kmer: 4}
  next_5mer: {<<: *next_kmer, label: Next 5-mer, next_kmer: 5}
  next_6mer: {<<: *next_kmer, label: Next 6-mer, next_kmer: 6}
  chr20_donors:
    label: Splice donors
    category: splice_sites
    benchmark: chr20
    folder: "{workflow}/resources/demo/donors"
  chr20_acceptors:
    label: Splice acceptors
    category: splice_sites
    benchmark: chr20
    folder: "{workflow}/resources/demo/acceptors"
  chr20_promoters:
    label: Promoters
    category: promoters
    benchmark: chr20
    folder: "{workflow}/resources/demo/promoters"
  chr20_exons:
    label: Exon or intron
    category: coding
    benchmark: chr20
    folder: "{workflow}/resources/demo/exons"

# What every model starts from. docs/reference/settings.md says which setting wins where.
pretrain:
  steps: 10000
  batch_size: 256
  window: 4096
  learning_rate: [3.0e-4, 1.0e-3, 3.0e-3, 1.0e-2]
  sweep_steps: 500
  seed: 2222
  reverse_complement: true
  evaluations: 20
  evaluation_bases: 4000000
  keep: last
  mask_rate: 0.15
  betas: [0.9, 0.95]
  epsilon: 1.0e-8
  weight_decay: 0.1
  clip: 1.0
  warmup: 0.1
  decay: cosine
  final_share: 0.1

finetune:
  epochs: 10
  learning_rate: [3.0e-5, 1.0e-4, 3.0e-4, 1.0e-3]
  batch_size: [128, 256]
  search_seeds: 3
  validation_share: 0.1
  keep_best: score
  augment: true
  betas: [0.9, 0.999]
  epsilon: 1.0e-8
  weight_decay: 0.1
  clip: 1.0
  warmup: 0.01
  decay: cosine
  final_share: 0.1
