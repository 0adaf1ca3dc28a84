// Residual and rotation angle of a weighted Kabsch alignment of two point sets, with Eigen's SVD and Geometry.
#include <eigen3/Eigen/Dense>
#include <eigen3/Eigen/Geometry>

namespace {
Eigen::Isometry3d align(const Eigen::Matrix3Xd &from, const Eigen::Matrix3Xd &to, const Eigen::VectorXd &w) {
    const Eigen::Vector3d a = from * w / w.sum(), b = to * w / w.sum();
    const Eigen::Matrix3d cross = (to.colwise() - b) * w.asDiagonal() * (from.colwise() - a).transpose();
    Eigen::JacobiSVD<Eigen::Matrix3d> svd(cross, Eigen::ComputeFullU | Eigen::ComputeFullV);
    Eigen::Matrix3d U = svd.matrixU();
    if ((U * svd.matrixV().transpose()).determinant() < 0) U.col(2) *= -1;
    Eigen::Isometry3d pose = Eigen::Isometry3d::Identity();
    pose.linear() = U * svd.matrixV().transpose();
    pose.translation() = b - pose.linear() * a;
    return pose;
}
}

extern "C" double f(const double *x, long n) {
    Eigen::Matrix3Xd model(3, 4);
    model << 0, 2.0, 0, 0.3, 0, 0, 3.0, 0.2, 0, 0, 0, 1.5;
    const Eigen::Map<const Eigen::Matrix3Xd> offsets(x, 3, n / 3);
    const Eigen::AngleAxisd turn(0.7, Eigen::Vector3d(1, 2, -1).normalized());
    const Eigen::Matrix3Xd scan = turn.toRotationMatrix() * model + offsets;

    Eigen::VectorXd weight = Eigen::VectorXd::Ones(4);
    Eigen::Isometry3d pose;
    Eigen::VectorXd misfit;
    for (int pass = 0; pass < 4; ++pass) {
        pose = align(model, scan, weight);
        misfit = (pose * model - scan).colwise().squaredNorm();
        weight = (1 + misfit.array()).inverse();
    }
    return weight.dot(misfit) + Eigen::AngleAxisd(pose.linear()).angle();
}
