# The standard benchmarks. Prompts and token limits are those of lmms-eval 0.7.3, so that scores compare.
# `checked` says what an entry has been held against: real `predictions` with their official score, or only a `layout`.
vqav2:
  about: Everyday photos, with ten people's answers
  hub: lmms-lab-encoder/VQAv2
  split: validation
  prompt: &word "{{ question }}\nAnswer the question using a single word or phrase."
  max_tokens: 16
  metrics: [vqa_accuracy]
textvqa:
  about: Reading text in photos
  checked: predictions
  hub: lmms-lab-encoder/textvqa
  split: validation
  prompt: "{{ question.capitalize() }}\nAnswer the question using a single word or phrase."
  metrics: [vqa_accuracy]
vizwiz:
  about: Photos taken by blind people
  hub: lmms-lab-encoder/VizWiz-VQA
  split: val
  prompt: "{{ question.capitalize() }}\nWhen the provided information is insufficient, respond with 'Unanswerable'.\n\
    Answer the question using a single word or phrase."
  metrics: [vqa_accuracy]
gqa:
  about: Objects and their relations
  hub: lmms-lab-encoder/GQA
  subset: testdev_balanced_instructions
  image_subset: testdev_balanced_images
  split: testdev
  prompt: *word
  max_tokens: 16
  metrics: [exact_match]
docvqa:
  about: Scanned documents
  checked: predictions
  hub: lmms-lab-encoder/DocVQA
  subset: DocVQA
  split: validation
  prompt: *word
  max_tokens: 32
  metrics: [anls]
infovqa:
  about: Infographics
  hub: lmms-lab-encoder/DocVQA
  subset: InfographicVQA
  split: validation
  prompt: *word
  max_tokens: 32
  metrics: [anls]
chartqa:
  about: Charts
  checked: predictions
  hub: lmms-lab-encoder/ChartQA
  split: test
  prompt: "{{ question }}\nAnswer the question with a single word."
  max_tokens: 16
  metrics: [relaxed_accuracy]
ocrbench:
  about: Text in scenes, documents and handwriting
  hub: echo840/OCRBench
  split: test
  prompt: "{{ question }}"
  metrics: [containment]
pope:
  about: Whether an object is there
  checked: predictions
  hub: lmms-lab-encoder/POPE
  subset: default
  split: test
  prompt: *word
  metrics: [pope]
mme:
  about: Perception and cognition, as pairs of yes-or-no questions
  checked: predictions
  hub: lmms-lab-encoder/MME
  split: test
  needs: [category]
  pairs: true
  prompt: "{{ question.replace(' Please answer yes or no.', '') }}\nAnswer the question using a single word or phrase."
  max_tokens: 16
  metrics: [mme]
mmbench:
  about: Twenty abilities, with each question's options rotated
  checked: predictions
  hub: lmms-lab-encoder/MMBench
  subset: en
  split: dev
  needs: [choices]
  circular: true
  prompt: "{% if hint %}{{ hint }} {% endif %}{{ question }} There are several options:\n{{ options }}\n\n\
    Answer with the option's letter from the given choices directly."
  max_tokens: 1024
  metrics: [circular_accuracy]
mmstar:
  about: Questions that can't be answered without the image
  hub: Lin-Chen/MMStar
  # VLMEvalKit's copy has the options in columns.
  prompt: "{{ question }}{% if options %}\n{{ options }}{% endif %}\n\
    Answer with the option's letter from the given choices directly"
  metrics: [accuracy]
ai2d:
  about: Science diagrams
  hub: lmms-lab-encoder/ai2d
  split: test
  needs: [choices]
  answers_are: index_from_0
  prompt: "{{ question }}\n{{ options }}\nAnswer with the option's letter from the given choices directly."
  max_tokens: 16
  metrics: [accuracy]
scienceqa:
  about: School science questions that have an image
  hub: lmms-lab-encoder/ScienceQA
  subset: ScienceQA-IMG
  split: test
  needs: [choices]
  answers_are: index_from_0
  prompt: "{% if hint %}Context: {{ hint }}\n{% endif %}{{ question }}\n{{ options }}\n\
    Answer with the option's letter from the given choices directly."
  max_tokens: 16
  metrics: [accuracy]
realworldqa:
  about: Spatial questions about real scenes
  hub: lmms-lab-encoder/RealWorldQA
  split: test
  prompt: "{{ question }}{% if options %}\n{{ options }}{% endif %}"
  max_tokens: 16
  metrics: [accuracy]
mmmu:
  about: College exams, with several images to a question
  checked: predictions
  hub: lmms-lab-encoder/MMMU
  split: validation
  needs: [choices]
  prompt: "{{ question }}\n{% if options %}{{ options }}\n\n\
    Answer with the option's letter from the given choices directly.\
    {% else %}\nAnswer the question using a single word or phrase.{% endif %}"
  metrics: [accuracy]
mmmu_pro:
  about: MMMU's harder questions, with ten options
  hub: MMMU/MMMU_Pro
  subset: standard (10 options)
  split: test
  needs: [choices]
  prompt: "{{ question }}\n{{ options }}\n\nAnswer with the option letter from the given choices directly."
  max_tokens: 256
  metrics: [accuracy]
