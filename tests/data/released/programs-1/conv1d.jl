# kerncheck check --backend julia:conv1d.jl

describe() = (domain="plain, op=conv_forward, rank=1, stride=any, padding=any, flipkernel=any",)

function run(case, tensors)
    (; x, w, y) = tensors  # x is (position, channel, batch), and w is (tap, channel, filter).
    taps = size(w, 1)
    y .= 0
    for n in axes(y, 3), k in axes(y, 2), i in axes(y, 1), c in axes(x, 2), t in 1:taps
        j = (i - 1) * case.stride[1] - case.padding[1][1] + t
        j in axes(x, 1) && (y[i, k, n] += x[j, c, n] * w[case.flipkernel ? t : taps + 1 - t, c, k])
    end
end
