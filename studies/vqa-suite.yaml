# Six standard benchmarks under four noises, with their official scores. Needs a GPU and the hub.
seed: 0
# The images are degraded as they are sent. Stored, they would take hundreds of gigabytes.
keep_images: false

datasets:
  textvqa:
    benchmark: textvqa
    limit: 500   # remove it for the published score; the first 500 are then not asked again
    noises: &noises
      gaussian_noise: [low, medium, high]
      defocus_blur: [low, medium, high]
      jpeg_compression: [low, medium, high]
      contrast: [low, medium, high]
      blank:
  docvqa: {benchmark: docvqa, limit: 500, noises: *noises}
  chartqa: {benchmark: chartqa, limit: 500, noises: *noises}
  pope: {benchmark: pope, limit: 500, noises: *noises}
  mmbench: {benchmark: mmbench, limit: 200, noises: *noises}   # 200 questions, each in every rotation
  mmmu: {benchmark: mmmu, limit: 500, noises: *noises}

models: [smolvlm-256m, qwen3-vl-8b]
