-- `kernel_category(name)` says what kind of work a kernel does: `gemm`, `convolution`, `attention`,
-- `moe`, `norm`, `elementwise`, `reduction`, `embedding`, `optimizer`, `quantize`, `layout`,
-- `sampling` or `copy`. It gets the demangled name. If it gives NULL, it is asked again with the
-- name of the launching op. `kernel_class` decides what is communication. To add a few kernels,
-- replace `own_kernel_category`, not this.
CREATE OR REPLACE MACRO kernel_category(name) AS
CASE
    -- Generated names list every op nearby, so only the generator's prefix counts.
    WHEN name_says(name, '^triton (?:poi|pointwise)\b') THEN 'elementwise'
    WHEN name_says(name, '^triton (?:red|per|spl)\b') THEN 'reduction'
    WHEN name_says(name, '^triton for\b') THEN 'optimizer'
    WHEN name_says(name, '^triton tem\b.*flex (?:att|dec)') THEN 'attention'
    WHEN name_says(name, '^triton tem\b.*convolution') THEN 'convolution'
    WHEN name_says(name, '^triton tem\b') THEN 'gemm'

    -- The first match wins, so what borrows another family's words comes before that family.
    WHEN name_says(name,
        'rocclr (?:copy|fill)|\bmem(?:cpy|set)|^%?(?:copy|[a-z-]*slice)-(?:start|done)'
    ) THEN 'copy'
    WHEN name_says(name, 'multi tensor apply.*(?:lpnorm|l2norm|maxnorm)|lpnorm cleanup') THEN 'reduction'
    WHEN name_says(name,
        'embedding ?bag|split embedding|dense embedding|\btbe\b|(?:reshape|concat) and cache'
    ) THEN 'embedding'
    WHEN name_says(name,
        'adam|adagrad|adadelta|adafactor|ademamix|rms ?prop|sgd|\blamb(?:\b|stage|functor)|\blars\b'
        || '|novograd|\blion\b|muon|optimizer|multi ?tensor|foreach|apply ?(?:momentum|gradientdescent)'
    ) THEN 'optimizer'
    WHEN name_says(name,
        'moe|expert|router|routing|grouped ?topk|topk ?(?:gating|softmax|sigmoid)|matmul ogs'
        || '|\bep (?:scatter|gather)|(?:pre|post) reorder|sort chunks|row id map|dispatch layout'
        || '|expandinputrows|doactivation|dogatedactivation|\bunpermute'
    ) THEN 'moe'
    WHEN name_says(name,
        'sampl(?:ing|er|e\b)|multinomial|gumbel|penalt|renorm ?prob|top ?k ?mask|top ?p\b|airtopp'
        || '|\bmin ?p\b|temperature|token bitmask|logit bias|logprob|bad words|beam ?search|verify ?tree'
    ) AND NOT name_says(name, '(?:up|down|re|grid |sub)sampl') THEN 'sampling'
    WHEN name_says(name,
        '(?:layer|rms|batch|group|instance|qk|l2|weight) ?norm|normali[sz]ation|::norm::|\bnorm (?:fwd|bwd)'
        || '|\bbn (?:fw|bw)|\bln (?:fwd|bwd)|gammabeta|rowwisemoments|compute(?:backward)?fusedparams'
        || '|compute(?:internalgradients|gradinput)|\brms\b|\blrn'
    ) THEN 'norm'
    WHEN name_says(name, 'rope\b|rope ?kernel|rotary|\bm?rope') THEN 'elementwise'
    WHEN name_says(name,
        '(?:store|set|write|append|update|copy|copy to|transfer|gather)(?: ?mla| ?paged)? ?kv'
        || '|kv (?:cache|buffer|indices)|(?:copy|swap) blocks|slot mapping|block table|gather.* cache'
    ) AND NOT name_says(name, 'attention|attn') THEN 'embedding'
    WHEN name_says(name,
        'attention|attn|mha|\bmla|mla\b|flash(?:[^i]|$)|sdpa|\bpa\b|\b[gm]qa\b|\bxqa|\bnsa\b'
        || '|(?:prefill|decode)with|merge ?states?|^ fwd (?:grouped )?kernel(?: stage\d)?$'
        || '|^ bwd (?:kernel|preprocess)|^bwd (?:kernel d[kq]|preprocess)|reduce segments'
        || '|delta rule|chunk (?:gla|fwd|bwd|scan|state)|selective (?:scan|state)|state passing'
    ) THEN 'attention'
    WHEN name_says(name,
        'n[cd]+hw ?(?:to|2) ?n|n[cd]*hwc ?(?:to|2) ?n|(?:nhwc|nchw)addpadding|tensortransform'
        || '|converttensor|swapdimension|shuffleintensor|transdata'
    ) THEN 'layout'
    WHEN name_says(name,
        'conv(?:[^e]|$)|fprop|[dw]grad|[sh]\d*cudnn|winograd|im\w{0,2}2col|col2(?:im|vol)|vol2col'
        || '|implicit ?gemm|\bigemm (?:fwd|bwd|wrw)|xdlops bwd (?:weight|data)|depthwise'
        || '|\bfft[12]d|flip filter|mult and sum complex|cudnn.*(?:offsets|precompute)'
    ) THEN 'convolution'
    WHEN name_says(name,
        '(?:^|[^b]|[^f]b)gem[mv]|matmul|matvec|nvjet|cijk|xmma|\b(?:add|b|badd|baddb)?mm\b|\blinear\b|\bdot\b|marlin'
        || '|machete|split ?k ?reduce|wvsplitk|mul mat|lora (?:shrink|expand)|[bs]gmv|\b(?:syrk|trsm)'
    ) THEN 'gemm'
    WHEN name_says(name,
        'quant(?:[^i]|iz|is|$)|\bcvt fp|fp[48] (?:cast|convert)|cast (?:transpose|\w*fp[48])|\bamax'
        || '|(?:to|2) ?(?:\w*fp[48]|fused\w*rowwise)|rowwise ?to|scale (?:interleave|swizzle)|swizzle.*scal'
    ) THEN 'quantize'
    WHEN name_says(name, 'transpose|permute') AND NOT name_says(name, 'fbgemm') THEN 'layout'
    WHEN name_says(name, 'elementwise kernel with index') THEN 'elementwise'
    WHEN name_says(name,
        'soft ?max|reduc|top ?k|sort|scan|cumsum|cumprod|cub::|rocprim::|arg ?m(?:ax|in)|pool|loss'
        || '|criterion|cross ?entropy|histogram|unique|nonzero|\b(?:sum|mean|var|std|norm|nrm2)\b'
    ) THEN 'reduction'
    WHEN name_says(name,
        'embed|index|gather|scatter|lookup|compute grad weight|sum and scatter|partial segment'
    ) THEN 'embedding'
    WHEN name_says(name,
        'element ?wise|pointwise|eigenmetakernel|catarray|concat|fill|dropout|random|philox|upsample'
        || '|(?:ge|si|re|g)lu|\bact\b|activation|sigmoid|tanh|bias|optensor|scaletensor|settensor'
        || '|\b(?:add|sub|mul|div|neg|exp|log|pow|sqrt|rsqrt|cast|convert|copy|clamp|where|select'
        || '|compare|cat|pad|slice|broadcast|arange|tri[lu]|unary|binary|axpy|scal)\b|^(?:loop|wrapped) '
    ) THEN 'elementwise'
END;
