# Every figure and table, in the report's order. `Output`, in outputs.py, explains the keys.
best_size:
  {title: Each tokenizer at its best size,
   figure: report.figures.means.best_size, reads: [scores, searches, tokenizers]}
by_tokenizer:
  {title: Each tokenizer beside its controls,
   figure: report.figures.means.by_tokenizer, reads: [scores]}
crossed:
  {title: Every tokenizer with every architecture,
   figure: report.figures.crossed.crossed, reads: [scores]}
forest:
  {title: "The verdict, interval by interval",
   figure: report.figures.forest.forest, reads: [predictions], shows: compared, standard: true}
vocabulary_size:
  {title: Score against the size of the vocabulary,
   figure: report.figures.means.vocabulary_size, reads: [scores, tokenizers]}
intervals:
  {title: The intervals behind the verdict, table: report.tables.paired.intervals,
   reads: [predictions], shows: compared, standard: true}
controls:
  {title: Each model against its controls, table: report.tables.paired.controls,
   reads: [predictions], shows: controlled, standard: true}
figure3:
  {title: "Figure 3. The compared models, task by task",
   figure: report.figures.scores.figure3, reads: [scores], shows: compared, standard: true}
table3:
  {title: Table 3. Paired comparison by task,
   table: report.tables.paired.table3, reads: [scores], shows: compared, standard: true}
table4:
  {title: Table 4. Paired comparison by category,
   table: report.tables.paired.table4, reads: [scores], shows: compared, standard: true}
table1:
  {title: Table 1. The models,
   table: report.tables.models.table1, reads: [searches, pretraining], standard: true}
figure2:
  {title: Figure 2. Every model on every task,
   figure: report.figures.scores.figure2, reads: [scores], standard: true}
table2:
  {title: Table 2. Mean scores by category and benchmark,
   table: report.tables.scores.table2, reads: [scores, searches], standard: true}
mcc_by_task:
  {title: MCC by task, table: report.tables.scores.per_task_table,
   reads: [scores], standard: true, score: mcc, arguments: {metric: mcc}}
accuracy_by_task:
  {title: Accuracy by task, table: report.tables.scores.per_task_table,
   reads: [scores], standard: true, score: mcc, arguments: {metric: accuracy}}
claims_hybrid:
  {title: The claims of the hybrid paper, table: papers.tables.claims_table,
   reads: [scores, searches, pretraining], references: [published], arguments: {paper: hybrid}}
claims_lindsey:
  {title: The claims of Lindsey et al., table: papers.tables.claims_table,
   reads: [scores, searches, pretraining, tokenizers], references: [published, jaspar], arguments: {
     paper: lindsey}}
correlation_by_task:
  {title: Correlation by task, table: report.tables.scores.per_task_table,
   reads: [scores], standard: true, score: spearman, arguments: {metric: spearman}}
agreement_hybrid:
  {title: Ours against the hybrid paper, figure: papers.agreement.agreement_with,
   reads: [scores, searches, pretraining], references: [published], arguments: {paper: hybrid}}
agreement_lindsey:
  {title: Ours against Lindsey et al., figure: papers.agreement.agreement_with,
   reads: [scores, searches, pretraining], references: [published], arguments: {paper: lindsey}}
by_class:
  {title: Recall and AUPRC by class,
   table: report.tables.scores.by_class, reads: [predictions], standard: true, score: mcc}
score_by_cost:
  {title: Score against training cost, figure: report.figures.cost.score_by_cost,
   reads: [scores, searches, pretraining], standard: true}
leakage:
  {title: Copies in the scored data,
   table: report.tables.copies.leakage, reads: [leakage], standard: true}
numbers_hybrid:
  {title: Each number of the hybrid paper beside ours, table: papers.tables.numbers_table,
   reads: [scores, searches, pretraining], references: [published], arguments: {paper: hybrid}}
numbers_lindsey:
  {title: Each number of Lindsey et al. beside ours, table: papers.tables.numbers_table,
   reads: [scores, searches, pretraining], references: [published], arguments: {paper: lindsey}}
scores_without_copies:
  {title: Scores with and without copies, table: report.tables.copies.scores_without_copies,
   reads: [leakage, predictions], standard: true, evaluate: test}
figure1:
  {title: Figure 1. One sequence under each tokenizer,
   figure: report.figures.tokens.figure1, reads: [tokenizers], shows: tokenized, standard: true}
jaspar:
  {title: BPE tokens that are JASPAR motifs, table: papers.lindsey.jaspar.jaspar,
   reads: [tokenizers], shows: tokenized, tokenizer_kinds: [bpe, published], references: [jaspar]}
loss_curves:
  {title: Pretraining curves, figure: report.figures.curves.loss_curves,
   reads: [pretraining], shows: pretrained, standard: true}
pretraining:
  {title: Pretraining, table: report.tables.models.pretraining,
   reads: [pretraining], shows: pretrained, standard: true}
finetuning_curves:
  {title: Fine-tuning curves, figure: report.figures.curves.finetuning_curves,
   reads: [searches], shows: tokenized, standard: true}
chosen_settings:
  {title: Chosen settings,
   table: report.tables.models.chosen_settings, reads: [searches], standard: true}
hybrid_figure1:
  {title: Hybrid figure 1. Token frequencies, figure: papers.hybrid.measures.hybrid_figure1,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
hybrid_figure2:
  {title: Hybrid figure 2. Leakage and frame shift, figure: papers.hybrid.token_figures.hybrid_figure2,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
hybrid_figure3:
  {title: Hybrid figure 3. Merges against accuracy, figure: papers.hybrid.accuracy_figures.hybrid_figure3,
   reads: [predictions, tasks, tokenizers, genomes], shows: tokenized, tokenizer_kinds: [bpe, hybrid]}
hybrid_figure5:
  {title: Hybrid figure 5. BPE's merges and vocabulary, figure: papers.hybrid.token_figures.hybrid_figure5,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
hybrid_figure6:
  {title: Hybrid figure 6. The merged tokens of one segment, figure: papers.hybrid.token_figures.hybrid_figure6,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
hybrid_figure8:
  {title: Hybrid figure 8. What cutting by tokens loses, figure: papers.hybrid.token_figures.hybrid_figure8,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
hybrid_figure9:
  {title: Hybrid figure 9. Pretraining loss, figure: report.figures.curves.loss_curves,
   reads: [pretraining], shows: pretrained, tokenizer_kinds: [hybrid]}
hybrid_figure10:
  {title: Hybrid figure 10. Next-k-mer training curves, figure: papers.hybrid.accuracy_figures.hybrid_figure10,
   reads: [searches, tasks], shows: tokenized, tokenizer_kinds: [hybrid, kmer, bpe]}
hybrid_figure11:
  {title: Hybrid figure 11. Next-3-mer accuracy, figure: papers.hybrid.accuracy_figures.comparison,
   reads: [predictions, tasks, genomes], references: [published], arguments: {k: 3}}
hybrid_figure12:
  {title: Hybrid figure 12. Next-4-mer accuracy, figure: papers.hybrid.accuracy_figures.comparison,
   reads: [predictions, tasks, genomes], references: [published], arguments: {k: 4}}
hybrid_figure13:
  {title: Hybrid figure 13. Next-5-mer accuracy, figure: papers.hybrid.accuracy_figures.comparison,
   reads: [predictions, tasks, genomes], references: [published], arguments: {k: 5}}
next_kmer_accuracy:
  {title: Next-k-mer accuracy, table: papers.hybrid.next_kmer.next_kmer_accuracy,
   reads: [predictions, searches, tasks, genomes]}
next_kmer_differences:
  {title: Differences in next-k-mer accuracy, table: papers.hybrid.next_kmer.next_kmer_differences,
   reads: [predictions, tasks], shows: compared}
masking_leakage:
  {title: What masking gives away, table: papers.hybrid.measures.masking_leakage,
   reads: [tokenizers, genomes], shows: tokenized, tokenizer_kinds: [hybrid]}
