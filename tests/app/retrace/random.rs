//! Seeded random kernels, as C++ that means the same on the GPU and on the host.

use fastrand::Rng;

/// In a form, `U`, `W`, `F`, `D` and `B` after a `$` stand for a `u32`, a `u64`, a `float`, a
/// `double` and a condition, `$K` for a number below 32, and `$N` for any number. `$V` and `$E`
/// are a `float` and a `double` that are neither huge nor zero.
const WORDS: &[&str] = &[
    "($U + $U)",
    "($U - $U)",
    "($U + $U - $U)",
    "($U * $U)",
    "($U * $U + $U)",
    "($U & $U)",
    "($U | ~$U)",
    "($U ^ $U & $U)",
    "($U << ($U & 31))",
    "($U >> ($U & 31))",
    "(($U << $K) + $U)",
    "($U - ($U << $K))",
    "(($U >> $K) + $U)",
    "($U >> $K & 0x3ff)",
    "u32(int($U) >> ($U & 31))",
    "u32(int($U << $K) >> $K)",
    "($U / ($U >> $K | 1))",
    "($U % ($U >> $K | 1))",
    "u32(int($U) / int($U >> $K >> 1 | 1))",
    "u32(int($U | 1) % int($U | 1))",
    "($U / ($Ku + 3))",
    "u32(int($U) % ($K + 3))",
    "min($U, $U)",
    "max($U, max($U, $U))",
    "u32(max(int($U + $U), int($U)))",
    "u32(abs(int($U | 1)))",
    "u32(__popc($U))",
    "u32(__clz($U))",
    "u32(__ffs($U))",
    "__brev($U)",
    "__umulhi($U, $U)",
    "u32(__mulhi(int($U), int($U)))",
    "__funnelshift_l($U, $U, $U)",
    "__byte_perm($U, $U, $U & 0x7777)",
    "__usad($U, $U, $U)",
    "u32((signed char)$U)",
    "u32(short($U))",
    "((1u << ($U & 31)) - 1)",
    "($B ? $U : $U)",
    "u32($B)",
    "u32($W)",
    "u32($W >> 32)",
    "u32(int($V))",
    "u32(fabsf($V))",
    "u32(int($E))",
    "__float_as_uint($V)",
    "in[$U % INPUTS]",
    "u32(((const signed char *)in)[$U % INPUTS])",
    "u32(((const unsigned short *)in)[$U % INPUTS])",
    "own[$U % 4]",
    "square($U)",
    "mix($U, own)",
    "mix($U, in)",
];
const WIDE: &[&str] = &[
    "($W + $W)",
    "($W - $W)",
    "($W + $W + $W)",
    "($W * $W)",
    "($W ^ $W)",
    "(($W << $K) + $W)",
    "($W - ($W << $K))",
    "(u64($U) * $U + $W)",
    "u64(i64(int($U)) * int($U))",
    "(u64(i64(int($U))) * 8 + $W)",
    "($W << ($U & 63))",
    "($W >> ($U & 63))",
    "u64(i64($W) >> ($U & 63))",
    "($W / ($W >> $K | 1))",
    "u64(i64($W | 1) % i64($W >> $K | 1))",
    "($W / 10)",
    "min($W, $W)",
    "u64(max(i64($W), i64($W)))",
    "__umul64hi($W, $W)",
    "($B ? $W : $W)",
    "u64(i64($E))",
    "u64(__double_as_longlong($E))",
    "((const u64 *)in)[$U % (INPUTS / 2)]",
];
const SINGLES: &[&str] = &[
    "($F + $F)",
    "($F - fabsf($F))",
    "($F * $F)",
    "fmaf($F, $F, -$F)",
    "($V / $V)",
    "sqrtf(fabsf($V))",
    "fminf($V, $V)",
    "fmaxf($V, $V)",
    "floorf($F)",
    "rintf($F * 0.5f)",
    "float(int($U))",
    "float($U >> $K)",
    "float(i64($W) >> 40)",
    "float($D)",
    "($B ? $F : $F)",
];
const DOUBLES: &[&str] = &[
    "($D + $D)",
    "($D * $D)",
    "fma($D, -$D, $D)",
    "($E / $E)",
    "sqrt(fabs($E))",
    "fmax($E, $E)",
    "ceil($D)",
    "double($F)",
    "double(int($U))",
    "double($W >> 36)",
];
const CONDITIONS: &[&str] = &[
    "($U < $U)",
    "(int($U) >= int($U))",
    "($U % 4 == $U % 4)",
    "(($U & 1 << $K) != 0)",
    "($W <= $W)",
    "(i64($W) > i64($W))",
    "($F < $F)",
    "($D >= $D)",
    "($B && $B)",
    "($B || !$B)",
    "($B != $B)",
];
/// `$S` is a statement, and `$u`, `$w`, `$f` and `$d` are variables.
const STATEMENTS: &[&str] = &[
    "$u += $U;",
    "$u ^= $U;",
    "$u = $u * 3 + $U;",
    "$w += $W;",
    "$w ^= $W;",
    "{ float x = $F; $f = TAME(x, 1.5f); }",
    "{ double x = $D; $d = TAME(x, 2.25); }",
    "{ u32 x = $U; own[$U % 4] = x; }",
    "{ u32 x = $U; put(own + $U % 4, x); }",
    "{ uint4 x = ((const uint4 *)in)[$U % (INPUTS / 4)]; $u += x.x ^ x.w; $u -= x.y * x.z; }",
    "{ mine[23] = $U; ((char *)mine)[92 + $U % 4] = char($u); $u += mine[23]; }",
];
const BRANCHES: &[&str] = &[
    "if ($B) { $S $S }",
    "if ($B) { $S } else { $S }",
    "for (u32 i = $U % 5; i > 0; i--) { $S $u += i; if ($B) break; }",
    "for (int i = 0; i < n % 7; i++) { $u += in[i + t] * $U; }",
    "switch ($U % 6) { case 0: $S break; case 1: $S case 2: $S break; case 3: $S break; case 4: $u++; }",
];
/// All threads run these together.
const EXCHANGES: &[&str] = &[
    "$u += __shfl_sync(~0u, $U, $U % 32, 16);",
    "$u ^= __shfl_xor_sync(~0u, $U, $K);",
    "$u += __shfl_up_sync(~0u, $U, 3, 8);",
    "$u += __shfl_down_sync(~0u, $U, $K, 32);",
    "$u ^= __ballot_sync(~0u, $B);",
    "$u += __any_sync(~0u, $U % 32 == 0); $u += __all_sync(~0u, $U % 32 != 0);",
    "$u ^= __match_any_sync(~0u, $U % 8);",
    "$u += warp_sum($U);",
    "$u += __syncthreads_count($B);",
    "tile[t] = $U; __syncthreads(); $u += tile[$U % THREADS]; __syncthreads();",
    "tile[t ^ 33] = $U; __syncthreads(); $u += mix($U, tile); __syncthreads();",
];

const PROLOGUE: &str = "(const u32 *in, u32 *out, int n, Pair pair) {
    START
    __shared__ u32 tile[THREADS];
    u32 t = threadIdx.x, *mine = out + (blockIdx.x * THREADS + t) * OUTPUTS;
    u32 u0 = in[t], u1 = in[t + 64], u2 = t * gridDim.x, u3 = in[t + 128] >> 9, own[4] = {u0, u1, t, 7};
    u64 w0 = u64(u1) << 29 ^ u0, w1 = pair.bias * t;
    float f0 = float(u3) + 0.5f, f1 = t - 20.25f;
    double d0 = u3 * 0.37 + 1, d1 = t - 7.1;
";
const EPILOGUE: &str = "    FINISH
    u64 e0 = __double_as_longlong(d0), e1 = __double_as_longlong(d1);
    mine[0] = u0, mine[1] = u1, mine[2] = u2, mine[3] = u3, mine[4] = w0, mine[5] = w0 >> 32;
    mine[6] = w1, mine[7] = w1 >> 32, mine[8] = __float_as_uint(f0), mine[9] = __float_as_uint(f1);
    mine[10] = e0, mine[11] = e0 >> 32, mine[12] = e1, mine[13] = e1 >> 32;
    for (u32 i = 0; i < 10; i++) mine[14 + i] = own[i % 4];
}
";

/// The kernels `k0`, `k1` and so on, with a `main`, for `tests/fixtures/programs/retrace/random.h`.
pub fn source(seed: u64, kernels: usize, statements: usize) -> String {
    let mut random = Rng::with_seed(seed);
    let mut text = "#include \"random.h\"\n".to_owned();
    for kernel in 0..kernels {
        text += &format!("extern \"C\" __global__ void k{kernel}{PROLOGUE}");
        for _ in 0..statements {
            let forms =
                [STATEMENTS, STATEMENTS, STATEMENTS, BRANCHES, EXCHANGES][random.usize(..5)];
            text += &format!("    {}\n", choose(&mut random, forms, 3));
        }
        text += EPILOGUE;
    }
    let names: Vec<_> = (0..kernels).map(|kernel| format!("k{kernel}")).collect();
    text + &format!("int main() {{ return run({{{}}}); }}\n", names.join(", "))
}

fn choose(random: &mut Rng, forms: &[&str], depth: u32) -> String {
    let mut parts = forms[random.usize(..forms.len())].split('$');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (hole, rest) = part.split_at(1);
        text += &(fill(random, hole, depth.saturating_sub(1)) + rest);
    }
    text
}

fn fill(random: &mut Rng, hole: &str, depth: u32) -> String {
    let is_leaf = depth == 0 || random.u8(..5) == 0;
    let forms: &[&str] = match (hole, is_leaf) {
        ("K", _) => return random.u32(..32).to_string(),
        ("N", _) => return format!("{:#x}u", random.u32(..) >> random.u32(..32)),
        ("u", _) => &["u0", "u1", "u2", "u3"],
        ("w", _) => &["w0", "w1"],
        ("f" | "V", _) => &["f0", "f1"],
        ("d" | "E", _) => &["d0", "d1"],
        ("S", _) => return choose(random, STATEMENTS, 2),
        ("U", true) => &[
            "$u",
            "$u",
            "$u",
            "$u",
            "$N",
            "u32(n)",
            "pair.scale",
            "blockIdx.x",
        ],
        ("W", true) => &["$w", "$w", "$w", "pair.bias", "u64($N)"],
        ("F", true) => &["$f", "$f", "$K.25f"],
        ("D", true) => &["$d", "$d", "$K.1"],
        ("B", true) => &["($u % 3 == 0)", "($u < $u)", "(n > $K)"],
        ("U", _) => WORDS,
        ("W", _) => WIDE,
        ("F", _) => SINGLES,
        ("D", _) => DOUBLES,
        ("B", _) => CONDITIONS,
        _ => panic!("no such hole: {hole}"),
    };
    choose(random, forms, depth)
}
