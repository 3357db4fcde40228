kerncheck_library(properties
  SOURCES
    edit/case_edit.cpp edit/condition.cpp edit/stride_pattern.cpp edit/sum_edit.cpp
    judge/allowance.cpp judge/judge.cpp judge/probe_data.cpp judge/random_values.cpp judge/sum_of_products.cpp
    judge/sum_rules.cpp judge/unitary_stages.cpp judge/winograd.cpp
    campaign.cpp corpus_replay.cpp coverage.cpp devices.cpp trial_runner.cpp generated_cases.cpp listed_cases.cpp
    evidence.cpp look_back.cpp slot_runner.cpp triage.cpp usual_method.cpp
    combine/corpus_results.cpp combine/same_fault.cpp combine/shards.cpp
    known/circumstance.cpp known/known_list.cpp known/version_range.cpp
    generate/chooser.cpp generate/draw.cpp generate/draw_conv.cpp generate/draw_dtypes.cpp generate/draw_fft.cpp
    generate/draw_storage.cpp generate/layers.cpp generate/long_axes.cpp generate/recipe.cpp generate/refusals.cpp
    generate/slots.cpp generate/twin.cpp
    diagnose/complexity.cpp diagnose/diagnose.cpp diagnose/error_places.cpp diagnose/hypotheses.cpp
    diagnose/isolate.cpp diagnose/experiments.cpp diagnose/needs.cpp diagnose/precision.cpp diagnose/shrink.cpp
    diagnose/smaller_cases.cpp
    large/contraction.cpp large/conv_window.cpp large/large_conv.cpp large/large_fft.cpp large/large_probes.cpp
    large/large_run.cpp large/rows.cpp large/seeded_arena.cpp
  USES kerncheck::reference kerncheck::backend kerncheck::suites rapidcheck)
set_source_files_properties(large/rows.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")
