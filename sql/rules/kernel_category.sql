-- `kernel_category(name, words)` says what kind of work a kernel does: `gemm`, `convolution`,
-- `attention`, `moe`, `norm`, `elementwise`, `reduction`, `embedding`, `optimizer`, `quantize`,
-- `layout`, `sampling` or `copy`. `name` is demangled, and `words` is that name without its
-- arguments, in lower case and with spaces for underscores. If it gives NULL, the answer for the
-- launching op's name counts. `kernel_class` decides what is communication. To add a few kernels,
-- replace `own_kernel_category`, not this.
CREATE OR REPLACE MACRO kernel_category(name, words) AS
CASE
    -- Inductor's names list every op nearby, so only their start counts.
    WHEN starts_with(name, 'triton_poi_') THEN 'elementwise'
    WHEN starts_with(name, 'triton_red_') OR starts_with(name, 'triton_per_') THEN 'reduction'
    WHEN starts_with(name, 'triton_for_') THEN 'optimizer'
    WHEN starts_with(name, 'triton_tem_') THEN CASE
        WHEN contains(name, '_flex_') THEN 'attention'
        WHEN contains(name, '_convolution') THEN 'convolution'
        ELSE 'gemm'
    END

    -- The first match wins, so what borrows another family's words comes before that family.
    -- Words may run together, hence guards such as the one that keeps "sort" out of "TensorTo".
    WHEN regexp_matches(words, '(?:^|[^m])all[- ]?(?:reduce|gather)|reduce[- ]?scatter') THEN NULL
    WHEN regexp_matches(words,
        'rocclr (?:copy|fill)|\bmem(?:cpy|set)(?:\d+|[dh]\w[dh]| kernel| ?$| [dhp]to[dhp])'
        || '|^copy(?:device|host)to'
    ) THEN 'copy'
    WHEN regexp_matches(words, 'multi tensor.*(?:lp|l2|max)norm|lpnorm cleanup|foreach norm')
        THEN 'reduction'
    WHEN regexp_matches(words,
        'embedding ?bag|(?:split|dense) embedding|\btbe\b|(?:reshape|concat) and cache|kv cache::'
    ) THEN 'embedding'
    WHEN regexp_matches(words,
        '(?:^|[^h])adam|ada(?:grad|delta|factor)|ademamix|rms ?prop|\bsgd|sgd(?:\b|math|functor)'
        || '|\bla(?:mb|rs)\b|lambstage|novograd|\blion\b|\bmuon\b|optimizer|multi ?tensor|foreach'
        || '|apply ?(?:keras)?(?:momentum|gradientdescent|ftrl)'
    ) THEN 'optimizer'
    WHEN regexp_matches(words,
        'moe|expert|\brout(?:e[drs]?|ing)\b|rout(?:er|ing)[a-z:]|group(?:ed| limited)? ?topk'
        || '|topk ?(?:gating|softmax|sigmoid)|gate topk|matmul ogs|\bep (?:scatter|gather)|deepep'
        || '|(?:pre|post) reorder|sort chunks|row id map|dispatch layout|src2dst|expandinputrows'
        || '|do(?:gated)?activation|\bunpermute|eplb|noaux ?tc'
    ) THEN 'moe'
    WHEN regexp_matches(words,
        'sampl(?:ing|er|e\b)|multinomial|gumbel|penalt|renorm ?prob|top ?k ?mask|top ?p\b|airtopp'
        || '|\bmin ?p\b|temperature|token bitmask|logit bias|logprob|bad words|beam ?search'
        || '|(?:verify|build) ?tree'
    ) AND NOT regexp_matches(words, '(?:up|down|re|grid ?|sub)sampl') THEN 'sampling'
    WHEN regexp_matches(words,
        '(?:layer|rms|batch|group|instance|qk|l2|weight|poly) ?norm|normali[sz]ation|::norm::'
        || '|\bbn (?:fw|bw)|\bbn(?:training|infer)|\bln (?:fwd|bwd)|gammabeta|rowwisemoments'
        || '|compute(?:backward)?fusedparams|compute(?:internalgradients|gradinput)|\brms\b|\blrn'
    ) THEN 'norm'
    WHEN regexp_matches(words,
        '(?:store|set|write|append|update|copy|copy to|transfer|gather|get)(?: ?mla| ?paged)? ?kv'
        || '|kv (?:cache|buffer|indices)|(?:copy|swap) (?:blocks|pages)|slot mapping'
        || '|(?:block|page) table|(?:gather|store) .*cache'
    ) AND NOT regexp_matches(words, 'attention|attn|flash fwd') THEN 'embedding'
    WHEN regexp_matches(words,
        'attention|attn|(?:^|[^m])mha|(?:\b|\d)(?:mla|pa)\b|mla(?:decode|prefill)'
        || '|(?:^|[^d])flash(?:[^i]|$)'
        || '|sdpa|\b[gmx]qa\b|withkvcache|(?:prefill|decode)with|merge ?states?|reduce segments'
        || '|^ fwd (?:grouped )?kernel(?: stage\d)?$|^ ?bwd (?:kernel|preprocess)'
        -- Linear attention and state-space layers take attention's place in a model.
        || '|delta rule|\b(?:gdn|kda|gla)\b|chunk (?:fwd|bwd|scan|state)|selective (?:scan|state)'
        || '|state passing|paged decode|sparse (?:decode|prefill)|fused recurrent|recompute w u'
    ) AND NOT regexp_matches(words, 'conv1d|rotary|concat') THEN 'attention'
    WHEN regexp_matches(words,
        'n[cd]+hw ?(?:to|2) ?[nc]|n[cd]*hwc ?(?:to|2) ?n|(?:nhwc|nchw)addpadding|tensortransform'
        || '|converttensor|swapdimension|shuffleintensor|transdata|repack'
        || '|\btranspose (?:fp|bf|kernel)'
    ) AND NOT regexp_matches(words, 'cast|quant|conv ?transpose') THEN 'layout'
    WHEN regexp_matches(words,
        'conv(?:[^e]|$)|fprop|(?:^|[^a-z])[dw]grad|[sh]\d*cudnn|winograd'
        || '|im\w{0,2}2col|col2(?:im|vol)|vol2col'
        || '|implicit ?gemm|\bigemm (?:fwd|bwd|wrw)|xdlops bwd (?:weight|data)|depthwise|miopensp3'
        || '|\bfft[123]d|flip filter|mult and sum complex|cudnn.*(?:offsets|precompute)'
    ) AND NOT regexp_matches(words, 'wgrad gemm|deep gemm') THEN 'convolution'
    WHEN regexp_matches(words,
        '(?:^|[^b]|[^f]b)gem(?:v|m$|m[^a]|ma[a-z])|matmul|matvec|nvjet|cijk|xmma'
        || '|\b(?:add|b|badd|baddb)?mm\b|\baddmv\b'
        || '|\blinear\b|\bdot\b|marlin|machete|split ?k ?reduce|reducesplitk|wvsplitk|mul mat'
        || '|lora (?:shrink|expand)|[bs]gmv|\b(?:wg|w|u)?mma\b|syrk|trsm'
    ) THEN 'gemm'
    WHEN regexp_matches(words,
        'quant(?:[^i]|i[sz]|$)|\bcvt fp|fp[48] (?:cast|convert)|(?:cast|convert) ?\w*fp[48]'
        || '|cast transpose|\bamax\b|(?:to|2) ?(?:\w{0,2}fp[48]|fused\w*rowwise)|rowwise ?to|qparam'
        || '|scale (?:interleave|swizzle)|swizzle.*scal|(?:down|up)cast (?:to|from)'
    ) THEN 'quantize'
    WHEN regexp_matches(words, '(?:^|[^op])rope(?:$|[^r])|rotary|elementwise kernel with index|upsample')
        THEN 'elementwise'
    WHEN regexp_matches(words, 'fbgemm.*permute|jagged|bounds check ind') THEN 'embedding'
    WHEN regexp_matches(words, 'transpose|permute|relayout') THEN 'layout'
    WHEN regexp_matches(words, '\bnorm\b') AND NOT starts_with(name, 'aten::') THEN 'norm'
    WHEN regexp_matches(words,
        'soft ?max|reduc|top ?k|(?:^|[^n])sort|scan|cum(?:sum|prod)|cub::|rocprim::|pool|loss'
        || '|criterion|cross ?entropy|xentropy|kl ?div|histogram|unique|nonzero|logsumexp|absmax'
        || '|arg ?m(?:ax|in)|\b(?:sum|mean|var|std|norm|nrm2)\b'
    ) AND NOT regexp_matches(words, 'sum and scatter') THEN 'reduction'
    WHEN regexp_matches(words, 'embed|index|gather|scatter|lookup|compute grad weight|partial.? segment')
        THEN 'embedding'
    WHEN regexp_matches(words,
        'element ?wise|pointwise|eigenmetakernel|catarray|concat|(?:^|[^e])fill|dropout|random'
        || '|philox|(?:ge|si|re|g)lu|\bact\b|activation|sigmoid|tanh|softcap|bias|residual'
        || '|(?:op|scale|scalepacked|set)tensor|tensorop(?:with|generic)|(?:one|zero)slike'
        || '|addc(?:div|mul)|scale shift'
        || '|\b(?:adds?|sub|muls?|(?:real)?div|neg|exp|log|pow|r?sqrt|cast|convert|copy|clamp|where'
        || '|equal|compare|cat|pad|slice|broadcast|arange|tri[lu]|unary|binary|axpy|scal|roll'
        || '|flip)(?:\b|kernel)|^(?:loop|wrapped) '
    ) THEN 'elementwise'
END;
