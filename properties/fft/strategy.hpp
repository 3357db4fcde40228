#pragma once

#include "properties/strategy.hpp"

namespace kerncheck {

extern const DrawStrategy& fft_drawing;
extern const ShrinkStrategy& fft_shrinking;
extern const ProjectStrategy& fft_projecting;
extern const ExplainStrategy& fft_explaining;

}  // namespace kerncheck
