module attributes {tf.versions = {bad_consumers = [], min_consumer = 12 : i32, producer = 2474 : i32}, tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() <{initializers = [@NoOp]}> : () -> ()
  func.func @NoOp() attributes {tf_saved_model.exported_names = ["__tf_saved_model_session_initializer_NoOp"], tf_saved_model.initializer_type = "init_op"} {
    %cst = arith.constant dense<[-1.01249492, -0.0205044374, -0.541486084, 0.410091609]> : tensor<4xf32>
    %cst_0 = arith.constant dense<[-0.312107056, 0.617301106, -0.920191824, 0.819481432]> : tensor<4xf32>
    %cst_1 = arith.constant dense<[-0.387016833, -0.566533923, -0.170012489, -0.205504358]> : tensor<4xf32>
    %cst_2 = arith.constant dense<[4.24434185, 0.70658493, 6.22465706, 1.88376963]> : tensor<4xf32>
    %cst_3 = arith.constant dense<[0.100681096, -0.444146693, -0.361519247, 0.0218322389]> : tensor<4xf32>
    %cst_4 = arith.constant dense<"0x597BF0BE5524833EF0B0473F82CB16BF2356AC3F27B55FBE01D1D33EFF7BD3BE3FE3473E721023BFD5B3A8BE2A10EABDEDE3A7BE6B39F7BD0CD8F93E877723BF710E19BF35C1C03CBC6E90BED97A00BF9B33873D597A90BE911A2C3E75DBA2BC480BCEBD64C10BBD8BF9023F9334283F4F6FA3BDFAD503BF017241BFF2F28EBFB98516BFA031DABE842FD7BC7FB570BF1F00373F9822083FBE611F3FC64C83BE77DBF93D7886F2BE2960463F68441BBFF37C83BE7E32363F15599F3F18DB3BBD821654BEDA74A0BF17F05A3F0ECA1D3EF92471BF3F11DF3E53279D3EDE7335BE5DCE8EBE7EE9BA3E5E8FEF3D4242793EC8FD1C3F73BA183FFDB0C23E38D5953E8F9B23BF5EC70EBFB48AD13E15AFA53E8FA7843EFE20D73E2AD38DBED29E903E4E27FDBE5182FF3C4EE8ED3EFD46ADBEE3F8793F8429113F35A12F3F6239D8BD18C931BFC8D6B2BE0C3A8D3E7CD90EBE63ABB83EDB109A3D1AFA96BEBC28EF3EF8052D3F216EBBBE610C833E395AA03D75CF0F3E4B3655BDDD5720BF466B343F6B9405BF5EE1DEBE5901A83E1931B83D15C9CBBE0655A8BE9881A2BD2A465FBEC082A53E220515BF2B053A3E91E8433F"> : tensor<3x3x3x4xf32>
    %cst_5 = arith.constant dense<[0.735196769, 0.106426194]> : tensor<2xf32>
    %cst_6 = arith.constant dense<[[[[-0.189880773, 0.202305317, -0.348189145, -0.653218209], [-1.08634627, -0.38810125, 0.422154218, 0.501045108]], [[0.394905716, -0.0876456201, 0.0646756887, 0.633851706], [-0.434338719, 0.182037786, -0.935448169, 0.341148823]]], [[[-0.22552152, -0.577815711, 0.386416972, -0.555617452], [-0.433640838, 0.768409192, -0.523012519, -0.328002512]], [[-0.34162724, 0.392400473, -0.917955875, 0.625197827], [-0.121676929, -0.158433184, -0.448340714, -0.0727256611]]]]> : tensor<2x2x2x4xf32>
    %cst_7 = arith.constant dense<[1.11063468, -4.008720e-02, -0.487665653, -0.580558658, -0.29865855]> : tensor<5xf32>
    %cst_8 = arith.constant dense<"0xF4BAEEBE89D831BEEBD1883EE9BE2E3D37BE03BE4AC59A3E5BE0383E99F209BFFB1B75BFFF1F803EBBC06D3F741BD2BE606590BD8A522D3F53AC5E3F659A053DFFF61F3F8C29C03EF1498EBE363481BF3FD0E8BEA00B3D3E92A8563E199380BE3992DBBECDD64CBF2D1557BF1D1A7ABDE29049BF1D7FF7BB7948CCBE3D325ABE0606883FEEAEC53C2BE62FBEF37EB1BDCDA03CBF3E692B3F7F0AD93ED53088BE85CAEA3D85ECABBE60E54A3E88E62BBFECF1083E9C29403FFB7E643E191097BE2024F33E65AB793F7E1EBB3EA022473D2E5ECDBE140C5F3ED60C763F911481BFA42FFA3EC156973DACB5413F660183BD6E7A8ABF6CE77E3FA96614BFC9E1CC3EC9A182BD3D25A2BC45ED8C3DE1BD8BBED70FBF3D95871D3EB235CD3EA405803D9E2B233EF3012A3FE7EAE6BE9AA70F3D61E5743E2E89043F5B3702BD6E774B3DE29C30BEB6C01E3FAA7024BE566FAF3EE4A350BD0EAE7C3C2C8D1CBFED4AE83C59DC72BC9FE63DBF808DBDBE545F68BE98AC43BF06CC1BBFA71A3C3F77D603BF404FDBBE4DA832BFDA1A1D3FB10FEB3E4AED223E64862C3DE0D67BBE149E11BE6895ACBE3784A83EA733B13E04A2E93E1921833F0109B53E7470A23E2D79003F946045BFCA121B3BB29941BF66E3493FC26B7CBE9FF5623FFDDF073F5A5F8DBE3A7354BFCDDF0FBFD1F4043FC68124BEC09A3DBFD41AE6BD97AA583F79FB4D3F593872BE47C11D3EE8DC9C3E49553DBF9C6D88BE58924FBEEEDF4E3E1CA382BE94DD32BF6FFE253E985AA4BEB42B1DBFCDD91CBF6E54E4BD3DBC393F2EBCB2BD2A5C093F9FC08FBF7EB2D6BED00521BF7F920CBE7D2BC53E40E58BBE814B1FBF0D9FF23E1E1BC3BEBC8C0B3E433DAABE6762843E4B6044BE778FCB3E25FA9E3E"> : tensor<32x5xf32>
    %cst_9 = arith.constant dense<[-0.471321434, 0.163040191, -0.556683838, -0.700629234]> : tensor<4xf32>
    %cst_10 = arith.constant dense<[[[[-0.165032431], [0.476503402], [-0.300279081], [-0.396553546]], [[0.32587406], [-0.292069882], [-0.773803055], [-0.0435384363]], [[-0.688534796], [-0.00645361096], [0.689469754], [0.48133418]]], [[[9.25865548E-4], [-0.0828593671], [-0.158392698], [-0.318772703]], [[0.177536935], [-0.0789425447], [-0.190849572], [0.135023877]], [[-1.00918841], [0.978240072], [0.315066934], [-0.696881652]]], [[[0.0575232543], [-0.564542592], [-0.269634157], [-0.447554708]], [[0.545930445], [-0.960366725], [-0.177196696], [-0.824531495]], [[-0.0102248108], [-0.158854008], [-0.703359962], [0.719867229]]]]> : tensor<3x3x4x1xf32>
    %cst_11 = arith.constant dense<[[[[0.781721472, -0.28209126, 0.260964096, -0.0744033381], [0.121720351, 0.766065478, -0.134320304, 0.896083712], [-0.144097432, -0.046776969, 0.944658696, 0.137608603], [-1.01597083, 0.112401441, -0.6409266, -0.831301451]]]]> : tensor<1x1x4x4xf32>
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/pointwise_kernel"}> {allowed_devices = [], debug_name = "separable_conv2d/pointwise_kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>
    "tf.AssignVariableOp"(%0, %cst_11) : (tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>, tensor<1x1x4x4xf32>) -> ()
    %1 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/depthwise_kernel"}> {allowed_devices = [], debug_name = "separable_conv2d/depthwise_kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>
    "tf.AssignVariableOp"(%1, %cst_10) : (tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>, tensor<3x3x4x1xf32>) -> ()
    %2 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/bias"}> {allowed_devices = [], debug_name = "separable_conv2d/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%2, %cst_9) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %3 = "tf.VarHandleOp"() <{container = "", shared_name = "dense/kernel"}> {allowed_devices = [], debug_name = "dense/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<32x5xf32>>>
    "tf.AssignVariableOp"(%3, %cst_8) : (tensor<!tf_type.resource<tensor<32x5xf32>>>, tensor<32x5xf32>) -> ()
    %4 = "tf.VarHandleOp"() <{container = "", shared_name = "dense/bias"}> {allowed_devices = [], debug_name = "dense/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<5xf32>>>
    "tf.AssignVariableOp"(%4, %cst_7) : (tensor<!tf_type.resource<tensor<5xf32>>>, tensor<5xf32>) -> ()
    %5 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d_transpose/kernel"}> {allowed_devices = [], debug_name = "conv2d_transpose/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>
    "tf.AssignVariableOp"(%5, %cst_6) : (tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>, tensor<2x2x2x4xf32>) -> ()
    %6 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d_transpose/bias"}> {allowed_devices = [], debug_name = "conv2d_transpose/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<2xf32>>>
    "tf.AssignVariableOp"(%6, %cst_5) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<2xf32>) -> ()
    %7 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d/kernel"}> {allowed_devices = [], debug_name = "conv2d/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>
    "tf.AssignVariableOp"(%7, %cst_4) : (tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>, tensor<3x3x3x4xf32>) -> ()
    %8 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d/bias"}> {allowed_devices = [], debug_name = "conv2d/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%8, %cst_3) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %9 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/moving_variance"}> {allowed_devices = [], debug_name = "batch_normalization/moving_variance/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%9, %cst_2) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %10 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/moving_mean"}> {allowed_devices = [], debug_name = "batch_normalization/moving_mean/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%10, %cst_1) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %11 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/gamma"}> {allowed_devices = [], debug_name = "batch_normalization/gamma/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%11, %cst_0) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    %12 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/beta"}> {allowed_devices = [], debug_name = "batch_normalization/beta/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    "tf.AssignVariableOp"(%12, %cst) : (tensor<!tf_type.resource<tensor<4xf32>>>, tensor<4xf32>) -> ()
    return
  }
  func.func @serve(%arg0: tensor<?x12x12x3xf32> {tf_saved_model.index_path = ["image"]}) -> (tensor<?x5xf32> {tf_saved_model.index_path = ["output_0"]}) attributes {tf.entry_function = {control_outputs = "", inputs = "serve_image:0", outputs = "StatefulPartitionedCall:0"}, tf_saved_model.exported_names = ["serve"]} {
    %0 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/beta"}> {allowed_devices = [], debug_name = "batch_normalization/beta/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %1 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/gamma"}> {allowed_devices = [], debug_name = "batch_normalization/gamma/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %2 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/moving_mean"}> {allowed_devices = [], debug_name = "batch_normalization/moving_mean/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %3 = "tf.VarHandleOp"() <{container = "", shared_name = "batch_normalization/moving_variance"}> {allowed_devices = [], debug_name = "batch_normalization/moving_variance/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %4 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d/bias"}> {allowed_devices = [], debug_name = "conv2d/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %5 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d/kernel"}> {allowed_devices = [], debug_name = "conv2d/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>
    %6 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d_transpose/bias"}> {allowed_devices = [], debug_name = "conv2d_transpose/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<2xf32>>>
    %7 = "tf.VarHandleOp"() <{container = "", shared_name = "conv2d_transpose/kernel"}> {allowed_devices = [], debug_name = "conv2d_transpose/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>
    %8 = "tf.VarHandleOp"() <{container = "", shared_name = "dense/bias"}> {allowed_devices = [], debug_name = "dense/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<5xf32>>>
    %9 = "tf.VarHandleOp"() <{container = "", shared_name = "dense/kernel"}> {allowed_devices = [], debug_name = "dense/kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<32x5xf32>>>
    %10 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/bias"}> {allowed_devices = [], debug_name = "separable_conv2d/bias/", device = ""} : () -> tensor<!tf_type.resource<tensor<4xf32>>>
    %11 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/depthwise_kernel"}> {allowed_devices = [], debug_name = "separable_conv2d/depthwise_kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>
    %12 = "tf.VarHandleOp"() <{container = "", shared_name = "separable_conv2d/pointwise_kernel"}> {allowed_devices = [], debug_name = "separable_conv2d/pointwise_kernel/", device = ""} : () -> tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>
    %13 = "tf.StatefulPartitionedCall"(%arg0, %5, %4, %2, %3, %1, %0, %11, %12, %10, %7, %6, %9, %8) <{config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00\92\01\02J\00", executor_type = "", f = @__inference_signature_wrapper___call___21210}> {_collective_manager_ids = [], _read_only_resource_inputs = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], device = ""} : (tensor<?x12x12x3xf32>, tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>, tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<32x5xf32>>>, tensor<!tf_type.resource<tensor<5xf32>>>) -> tensor<?x5xf32>
    return %13 : tensor<?x5xf32>
  }
  func.func private @__inference___call___20890(%arg0: tensor<?x12x12x3xf32> {tf._user_specified_name = "image"}, %arg1: tensor<!tf_type.resource<tensor<3x3x3x4xf32>>> {tf._user_specified_name = "resource"}, %arg2: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg3: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg4: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg5: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg6: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg7: tensor<!tf_type.resource<tensor<3x3x4x1xf32>>> {tf._user_specified_name = "resource"}, %arg8: tensor<!tf_type.resource<tensor<1x1x4x4xf32>>> {tf._user_specified_name = "resource"}, %arg9: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "resource"}, %arg10: tensor<!tf_type.resource<tensor<2x2x2x4xf32>>> {tf._user_specified_name = "resource"}, %arg11: tensor<!tf_type.resource<tensor<2xf32>>> {tf._user_specified_name = "resource"}, %arg12: tensor<!tf_type.resource<tensor<32x5xf32>>> {tf._user_specified_name = "resource"}, %arg13: tensor<!tf_type.resource<tensor<5xf32>>> {tf._user_specified_name = "resource"}) -> tensor<?x5xf32> attributes {tf._construction_context = "kEagerRuntime", tf._input_shapes = [#tf_type.shape<?x12x12x3>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>], tf._original_func_name = "__inference___call___2089", tf.signature.is_stateful} {
    %cst = "tf.Const"() <{value = dense<1.000000e-03> : tensor<f32>}> {device = ""} : () -> tensor<f32>
    %cst_0 = "tf.Const"() <{value = dense<[1, 1, 1, 4]> : tensor<4xi32>}> {device = ""} : () -> tensor<4xi32>
    %cst_1 = "tf.Const"() <{value = dense<[1, 1, 1, 2]> : tensor<4xi32>}> {device = ""} : () -> tensor<4xi32>
    %cst_2 = "tf.Const"() <{value = dense<16> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %cst_3 = "tf.Const"() <{value = dense<2> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %cst_4 = "tf.Const"() <{value = dense<0> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
    %cst_5 = "tf.Const"() <{value = dense<1> : tensor<1xi32>}> {device = ""} : () -> tensor<1xi32>
    %cst_6 = "tf.Const"() <{value = dense<32> : tensor<i32>}> {device = ""} : () -> tensor<i32>
    %cst_7 = "tf.Const"() <{value = dense<5.000000e-01> : tensor<f32>}> {device = ""} : () -> tensor<f32>
    %cst_8 = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}> {device = ""} : () -> tensor<f32>
    %cst_9 = "tf.Const"() <{value = dense<2> : tensor<2xi32>}> {device = ""} : () -> tensor<2xi32>
    %cst_10 = "tf.Const"() <{value = dense<0> : tensor<2x2xi32>}> {device = ""} : () -> tensor<2x2xi32>
    %cst_11 = "tf.Const"() <{value = dense<2> : tensor<2x2xi32>}> {device = ""} : () -> tensor<2x2xi32>
    %cst_12 = "tf.Const"() <{value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>}> {device = ""} : () -> tensor<4x2xi32>
    %0 = "tf.ReadVariableOp"(%arg4) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %1 = "tf.AddV2"(%0, %cst) {device = ""} : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %2 = "tf.Rsqrt"(%1) {device = ""} : (tensor<4xf32>) -> tensor<4xf32>
    %3 = "tf.ReadVariableOp"(%arg5) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %4 = "tf.Mul"(%2, %3) {device = ""} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %5 = "tf.ReadVariableOp"(%arg6) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %6 = "tf.ReadVariableOp"(%arg3) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %7 = "tf.Mul"(%6, %4) {device = ""} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %8 = "tf.Sub"(%5, %7) {device = ""} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %9 = "tf.ReadVariableOp"(%arg1) {device = ""} : (tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>) -> tensor<3x3x3x4xf32>
    %10 = "tf.ReadVariableOp"(%arg2) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %11 = "tf.Reshape"(%10, %cst_0) {device = ""} : (tensor<4xf32>, tensor<4xi32>) -> tensor<1x1x1x4xf32>
    %12 = "tf.Squeeze"(%11) <{squeeze_dims = [0, 1, 2]}> {device = ""} : (tensor<1x1x1x4xf32>) -> tensor<4xf32>
    %13 = "tf.ReadVariableOp"(%arg10) {device = ""} : (tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>) -> tensor<2x2x2x4xf32>
    %14 = "tf.ReadVariableOp"(%arg11) {device = ""} : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<2xf32>
    %15 = "tf.Reshape"(%14, %cst_1) {device = ""} : (tensor<2xf32>, tensor<4xi32>) -> tensor<1x1x1x2xf32>
    %16 = "tf.Squeeze"(%15) <{squeeze_dims = [0, 1, 2]}> {device = ""} : (tensor<1x1x1x2xf32>) -> tensor<2xf32>
    %17 = "tf.ReadVariableOp"(%arg13) {device = ""} : (tensor<!tf_type.resource<tensor<5xf32>>>) -> tensor<5xf32>
    %18 = "tf.ReadVariableOp"(%arg12) {device = ""} : (tensor<!tf_type.resource<tensor<32x5xf32>>>) -> tensor<32x5xf32>
    %19 = "tf.ReadVariableOp"(%arg9) {device = ""} : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<4xf32>
    %20 = "tf.Reshape"(%19, %cst_0) {device = ""} : (tensor<4xf32>, tensor<4xi32>) -> tensor<1x1x1x4xf32>
    %21 = "tf.Squeeze"(%20) <{squeeze_dims = [0, 1, 2]}> {device = ""} : (tensor<1x1x1x4xf32>) -> tensor<4xf32>
    %22 = "tf.ReadVariableOp"(%arg8) {device = ""} : (tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>) -> tensor<1x1x4x4xf32>
    %23 = "tf.ReadVariableOp"(%arg7) {device = ""} : (tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>) -> tensor<3x3x4x1xf32>
    %24 = "tf.Mul"(%arg0, %cst_7) {device = ""} : (tensor<?x12x12x3xf32>, tensor<f32>) -> tensor<?x12x12x3xf32>
    %25 = "tf.Conv2D"(%24, %9) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "SAME", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {device = ""} : (tensor<?x12x12x3xf32>, tensor<3x3x3x4xf32>) -> tensor<?x12x12x4xf32>
    %26 = "tf.BiasAdd"(%25, %12) <{data_format = "NHWC"}> {device = ""} : (tensor<?x12x12x4xf32>, tensor<4xf32>) -> tensor<?x12x12x4xf32>
    %27 = "tf.Mul"(%26, %4) {device = ""} : (tensor<?x12x12x4xf32>, tensor<4xf32>) -> tensor<?x12x12x4xf32>
    %28 = "tf.AddV2"(%27, %8) {device = ""} : (tensor<?x12x12x4xf32>, tensor<4xf32>) -> tensor<?x12x12x4xf32>
    %29 = "tf.Relu6"(%28) {device = ""} : (tensor<?x12x12x4xf32>) -> tensor<?x12x12x4xf32>
    %30 = "tf.MaxPool"(%29) <{data_format = "NHWC", explicit_paddings = [], ksize = [1, 2, 2, 1], padding = "VALID", strides = [1, 2, 2, 1]}> {device = ""} : (tensor<?x12x12x4xf32>) -> tensor<?x6x6x4xf32>
    %31 = "tf.SpaceToBatchND"(%30, %cst_9, %cst_11) {device = ""} : (tensor<?x6x6x4xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<?x5x5x4xf32>
    %32 = "tf.DepthwiseConv2dNative"(%31, %23) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 1, 1, 1]}> {device = ""} : (tensor<?x5x5x4xf32>, tensor<3x3x4x1xf32>) -> tensor<?x3x3x4xf32>
    %33 = "tf.BatchToSpaceND"(%32, %cst_9, %cst_10) {device = ""} : (tensor<?x3x3x4xf32>, tensor<2xi32>, tensor<2x2xi32>) -> tensor<?x6x6x4xf32>
    %34 = "tf.Conv2D"(%33, %22) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 1, 1, 1], use_cudnn_on_gpu = true}> {device = ""} : (tensor<?x6x6x4xf32>, tensor<1x1x4x4xf32>) -> tensor<?x6x6x4xf32>
    %35 = "tf.BiasAdd"(%34, %21) <{data_format = "NHWC"}> {device = ""} : (tensor<?x6x6x4xf32>, tensor<4xf32>) -> tensor<?x6x6x4xf32>
    %36 = "tf.Sigmoid"(%35) {device = ""} : (tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
    %37 = "tf.Mul"(%35, %36) {device = ""} : (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
    %38:3 = "tf.IdentityN"(%37, %35, %cst_8) {_gradient_op_type = "CustomGradient-2043", device = ""} : (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>, tensor<f32>) -> (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>, tensor<f32>)
    %39 = "tf.AddV2"(%30, %38#0) {device = ""} : (tensor<?x6x6x4xf32>, tensor<?x6x6x4xf32>) -> tensor<?x6x6x4xf32>
    %40 = "tf.Pad"(%39, %cst_12) {device = ""} : (tensor<?x6x6x4xf32>, tensor<4x2xi32>) -> tensor<?x8x8x4xf32>
    %41 = "tf.Shape"(%40) {device = ""} : (tensor<?x8x8x4xf32>) -> tensor<4xi32>
    %42 = "tf.StridedSlice"(%41, %cst_4, %cst_5, %cst_5) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> {device = ""} : (tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %43 = "tf.Pack"(%42, %cst_2, %cst_2, %cst_3) <{axis = 0 : i64}> {device = ""} : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<4xi32>
    %44 = "tf.Conv2DBackpropInput"(%43, %13, %40) <{data_format = "NHWC", dilations = [1, 1, 1, 1], explicit_paddings = [], padding = "VALID", strides = [1, 2, 2, 1], use_cudnn_on_gpu = true}> {device = ""} : (tensor<4xi32>, tensor<2x2x2x4xf32>, tensor<?x8x8x4xf32>) -> tensor<?x16x16x2xf32>
    %45 = "tf.BiasAdd"(%44, %16) <{data_format = "NHWC"}> {device = ""} : (tensor<?x16x16x2xf32>, tensor<2xf32>) -> tensor<?x16x16x2xf32>
    %46 = "tf.AvgPool"(%45) <{data_format = "NHWC", ksize = [1, 4, 4, 1], padding = "VALID", strides = [1, 4, 4, 1]}> {device = ""} : (tensor<?x16x16x2xf32>) -> tensor<?x4x4x2xf32>
    %47 = "tf.Shape"(%46) {device = ""} : (tensor<?x4x4x2xf32>) -> tensor<4xi32>
    %48 = "tf.StridedSlice"(%47, %cst_4, %cst_5, %cst_5) <{begin_mask = 0 : i64, ellipsis_mask = 0 : i64, end_mask = 0 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 1 : i64}> {device = ""} : (tensor<4xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
    %49 = "tf.Pack"(%48, %cst_6) <{axis = 0 : i64}> {device = ""} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %50 = "tf.Reshape"(%46, %49) {device = ""} : (tensor<?x4x4x2xf32>, tensor<2xi32>) -> tensor<?x32xf32>
    %51 = "tf.MatMul"(%50, %18) <{grad_a = false, grad_b = false, transpose_a = false, transpose_b = false}> {device = ""} : (tensor<?x32xf32>, tensor<32x5xf32>) -> tensor<?x5xf32>
    %52 = "tf.BiasAdd"(%51, %17) <{data_format = "NHWC"}> {device = ""} : (tensor<?x5xf32>, tensor<5xf32>) -> tensor<?x5xf32>
    %53 = "tf.Softmax"(%52) {device = ""} : (tensor<?x5xf32>) -> tensor<?x5xf32>
    %54 = "tf.Identity"(%53) {device = ""} : (tensor<?x5xf32>) -> tensor<?x5xf32>
    return %54 : tensor<?x5xf32>
  }
  func.func private @__inference_signature_wrapper___call___21210(%arg0: tensor<?x12x12x3xf32> {tf._user_specified_name = "image"}, %arg1: tensor<!tf_type.resource<tensor<3x3x3x4xf32>>> {tf._user_specified_name = "2093"}, %arg2: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2095"}, %arg3: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2097"}, %arg4: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2099"}, %arg5: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2101"}, %arg6: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2103"}, %arg7: tensor<!tf_type.resource<tensor<3x3x4x1xf32>>> {tf._user_specified_name = "2105"}, %arg8: tensor<!tf_type.resource<tensor<1x1x4x4xf32>>> {tf._user_specified_name = "2107"}, %arg9: tensor<!tf_type.resource<tensor<4xf32>>> {tf._user_specified_name = "2109"}, %arg10: tensor<!tf_type.resource<tensor<2x2x2x4xf32>>> {tf._user_specified_name = "2111"}, %arg11: tensor<!tf_type.resource<tensor<2xf32>>> {tf._user_specified_name = "2113"}, %arg12: tensor<!tf_type.resource<tensor<32x5xf32>>> {tf._user_specified_name = "2115"}, %arg13: tensor<!tf_type.resource<tensor<5xf32>>> {tf._user_specified_name = "2117"}) -> tensor<?x5xf32> attributes {tf._construction_context = "kEagerRuntime", tf._input_shapes = [#tf_type.shape<?x12x12x3>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>, #tf_type.shape<>], tf._original_func_name = "__inference_signature_wrapper___call___2121", tf.signature.is_stateful} {
    %0 = "tf.StatefulPartitionedCall"(%arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %arg6, %arg7, %arg8, %arg9, %arg10, %arg11, %arg12, %arg13) <{config = "", config_proto = "\0A\07\0A\03CPU\10\01\0A\07\0A\03GPU\10\002\02J\008\01\82\01\00\92\01\02J\00", executor_type = "", f = @__inference___call___20890}> {_collective_manager_ids = [], _read_only_resource_inputs = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13], device = ""} : (tensor<?x12x12x3xf32>, tensor<!tf_type.resource<tensor<3x3x3x4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<3x3x4x1xf32>>>, tensor<!tf_type.resource<tensor<1x1x4x4xf32>>>, tensor<!tf_type.resource<tensor<4xf32>>>, tensor<!tf_type.resource<tensor<2x2x2x4xf32>>>, tensor<!tf_type.resource<tensor<2xf32>>>, tensor<!tf_type.resource<tensor<32x5xf32>>>, tensor<!tf_type.resource<tensor<5xf32>>>) -> tensor<?x5xf32>
    %1 = "tf.Identity"(%0) {device = ""} : (tensor<?x5xf32>) -> tensor<?x5xf32>
    return %1 : tensor<?x5xf32>
  }
}
