# The hybrid paper's claim at a size for one CPU core: three tokenizers on one small BERT, beside
# Markov chains. Put chromosome 20 of GRCh37 at data/chr20.fa.
# docs/methods/measurements.md has the result.
study:
  name: hybrid_chr20
  models: [chr20_hybrid, chr20_kmer, chr20_bpe, chr20_markov, markov_task, chr20_commonest]
  tasks: [chr20_next_3mer, chr20_next_4mer, chr20_next_5mer]
  seeds: 2
  compare: [[chr20_hybrid, chr20_kmer], [chr20_hybrid, chr20_bpe]]
  controls: true
  outputs: [controls, hybrid_figure11, hybrid_figure12, hybrid_figure13, next_kmer_accuracy,
    next_kmer_differences, masking_leakage]

genomes:
  chr20_whole: {fasta: data/chr20.fa, held_out_share: 0.05}

tokenizers:
  chr20_hybrid_600: {kind: hybrid, k: 6, merges: 600, genome: chr20_whole}
  chr20_bpe_600: {kind: bpe, vocab_size: 609, genome: chr20_whole, label: BPE-600}

models:
  chr20_hybrid:
    label: Hybrid
    architecture: bert
    tokenizer: chr20_hybrid_600
    genome: chr20_whole
    width: 32
    layers: 1
    heads: 2
    lstm: 32
    dropout: 0
    attention_dropout: 0
    pretrain:
      steps: 2000
      batch_size: 32
      window: 56
      learning_rate: 5.0e-3
      evaluations: 10
      evaluation_bases: 50000
    finetune: {epochs: 1, learning_rate: 5.0e-3, batch_size: 64, warmup: 0.05}
  chr20_kmer: {label: 6-mers alone, extends: chr20_hybrid, tokenizer: kmer_6}
  chr20_bpe: {label: BPE-600 alone, extends: chr20_hybrid, tokenizer: chr20_bpe_600}
  chr20_markov:
    label: Markov (genome)
    architecture: markov
    genome: chr20_whole
    order: [7, 9, 10, 11, 12]
  markov_task: {order: [3, 5, 7, 8, 9, 10, 11]}
  chr20_commonest: {label: Commonest class, architecture: commonest}

tasks:
  chr20_next_3mer: &next_kmer
    label: Next 3-mer
    next_kmer: 3
    genome: chr20_whole
    examples: 50000
    category: next_kmer
    benchmark: next_kmer
  chr20_next_4mer: {<<: *next_kmer, label: Next 4-mer, next_kmer: 4}
  chr20_next_5mer: {<<: *next_kmer, label: Next 5-mer, next_kmer: 5}
