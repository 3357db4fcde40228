#pragma once

#include "properties/judge/judge.hpp"
#include "properties/judge/probe_data.hpp"

// The ranges of an FFT's values, and the probes of them.
namespace kerncheck {

/// The rms of a transform's outputs over that of its inputs, by Parseval's identity.
double rms_gain(const Case& problem);
/// Whether the types leave room to scale the transform.
bool can_scale_fft(const Case& problem, const Passage& passage);
/// The input of a range probe, for a transform that can be scaled.
Distribution scaled_fft_input(const Case& problem, const ProbeOrder& order, bool for_projection);
/// What underflow, and the flushing of subnormal inputs, may add to the error that scores 1.
double fft_underflow(const Judge& judge, const Algorithm& algorithm);

}  // namespace kerncheck
