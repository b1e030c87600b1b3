# The mix of the first LLaMA, from RedPajama-1T: about 1.2T tokens, and several TB to download.
# Add `max_files: 1` to the first source, which the others inherit from, for a trial.
name: llama-style
languages: [en]
usage: research

sources:
  common_crawl: &redpajama
    preset: redpajama
    path: https://data.together.xyz/redpajama-data-1T/v1.0.0/urls.txt
    subsets: [common_crawl]
    domain: common_crawl
  c4: {<<: *redpajama, subsets: [c4], domain: c4}
  github: {<<: *redpajama, subsets: [github], domain: code}
  wikipedia: {<<: *redpajama, subsets: [wikipedia], domain: encyclopedia, level: curated}
  arxiv: {<<: *redpajama, subsets: [arxiv], domain: papers, level: curated}
  stackexchange: {<<: *redpajama, subsets: [stackexchange], domain: dialogue}
  # RedPajama's books were withdrawn with Books3. Put public-domain books here, a file each.
  books:
    path: data/books
    domain: books
    level: curated
    license: public domain

dedup: {threshold: 0.8}
tokenizer: {vocab_size: 32000}
mix:
  weights:
    common_crawl: 67
    c4: 15
    code: 4.5
    encyclopedia: 4.5
    books: 4.5
    papers: 2.5
    dialogue: 2
  max_epochs: 3
pack: {seq_len: 2048}
