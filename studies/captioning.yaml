# Captioning under noise: eight models, three prompts, Flickr30k and NoCaps. Needs GPUs and Java.
# docs/studies.md lists what the paper leaves open, and what is decided here.
# Run `murkbench plan` first: the whole grid is millions of requests. `limit` makes a start that later runs reuse.

seed: 0
keep_images: false   # the degraded sets would take hundreds of GB
tokenizer: ptb

datasets:
  flickr30k:
    # Karpathy's split file and the Flickr30k photos. Any format of docs/data.md works in their place.
    annotations: data/flickr30k/dataset_flickr30k.json
    images: data/flickr30k/images
    split: test
    <<: &protocol
      prompts: [basic, descriptive, reasoning]
      decoding: {max_tokens: 128}
      cleaning: strict
      noises:
        adversarial: [low, medium, high]
        defocus_blur: [low, medium, high]
        gaussian_blur: [low, medium, high]
        gaussian_noise: {sigma_0.1: {sigma: 0.1}, sigma_0.5: {sigma: 0.5}, sigma_1.0: {sigma: 1.0}}
        impulse_noise: [low, medium, high]
        linear_motion_blur: [low, medium, high]   # 5, 10 and 15 px
        snow: [low, medium, high]
        zoom_blur: [low, medium, high]
        pixelate: [low, medium, high]
        jpeg_compression: [low, medium, high]
        speckle_noise: [low, medium, high]
        gamma: {bright: {gamma: 1.5}, dim: {gamma: 0.9}, dark: {gamma: 0.3}}
        mixture: [low, medium, high]
  nocaps: &nocaps
    # The validation captions and photos from nocaps.org.
    annotations: data/nocaps/nocaps_val_4500_captions.json
    images: data/nocaps/images
    <<: *protocol
  # NoCaps has 10 references to Flickr30k's 5, which alone raises its scores. This costs no request.
  nocaps-5-references:
    <<: *nocaps
    max_references: 5

models:
  blip: {}
  blip2: {}
  smolvlm-2b: {}
  smolvlm2-2b: {}
  llava-1.6-mistral-7b: {}
  llava-1.6-vicuna-7b: {}
  paligemma-3b: {}    # gated: accept the licence on its hub page, and set HF_TOKEN
  paligemma2-3b: {}   # likewise

metrics:
  # The paper also names CLIPScore and SPICE: add clip_score, or spice: {corenlp: FOLDER}.
  caption: [bleu, meteor, rouge_l, cider, length_ratio, similarity]
