/* The k-means objective: the sum over n points of the squared distance to the nearest of k centroids. */

static double squared_distance(int d, const double *a, const double *b) {
    double sum = 0;
    for (int j = 0; j < d; j++) {
        double difference = a[j] - b[j];
        sum += difference * difference;
    }
    return sum;
}

double kmeans(int n, int k, int d, const double *points, const double *centroids) {
    double total = 0;
    for (int i = 0; i < n; i++) {
        double nearest = squared_distance(d, points + i * d, centroids);
        for (int c = 1; c < k; c++) {
            double distance = squared_distance(d, points + i * d, centroids + c * d);
            if (distance < nearest) nearest = distance;
        }
        total += nearest;
    }
    return total;
}
