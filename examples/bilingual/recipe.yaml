# Chinese and English in equal parts, from sets whose licences allow commercial use.
# `max_files` keeps the download to some tens of GB. Raise it for a real run.
name: bilingual-base
languages: [zh, en]
usage: commercial

sources:
  fineweb2_zh:
    preset: fineweb2
    path: hf://datasets/HuggingFaceFW/fineweb-2/data/cmn_Hani
    domain: web_zh
    max_files: 2
  skypile:
    preset: skypile
    path: hf://datasets/Skywork/SkyPile-150B/data
    domain: web_zh
    max_files: 2
  fineweb:
    preset: fineweb
    path: hf://datasets/HuggingFaceFW/fineweb/sample/10BT
    domain: web_en
    since: 2018
    max_files: 4
  wikipedia_zh: &wikipedia
    path: hf://datasets/wikimedia/wikipedia/20231101.zh
    domain: encyclopedia_zh
    level: curated
    join_title: true
    license: CC-BY-SA-3.0
    attribution: Wikipedia contributors.
  wikipedia_en:
    <<: *wikipedia
    path: hf://datasets/wikimedia/wikipedia/20231101.en
    domain: encyclopedia_en
    max_files: 6

tokenizer: {vocab_size: 64000}
mix:
  weights: {web_zh: 0.42, web_en: 0.42, encyclopedia_zh: 0.08, encyclopedia_en: 0.08}
  max_epochs: 2
pack: {seq_len: 4096}
